#include "backends/cuda/driver.hpp"

#include "support/fail.hpp"

#include <dlfcn.h>

namespace specfold::backend::cuda {

constinit Driver driver;

void start_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(errc::platform, "NVIDIA's driver is not installed ({})", dlerror());
  const auto find = [&]<class Function>(Function*& function, const char* symbol) {
    function = reinterpret_cast<Function*>(dlsym(library, symbol));
    if (function == nullptr)
      fail(errc::platform, "NVIDIA's driver is older than CUDA 11.8: it lacks {}", symbol);
  };
#define SPECFOLD_FIND(name, suffix, ...) find(driver.name, #name suffix);
  SPECFOLD_CUDA_FUNCTIONS(SPECFOLD_FIND)
#undef SPECFOLD_FIND

  if (const Result result = driver.cuInit(0); result != Result::success)
    fail(errc::platform, "NVIDIA's driver does not start: {}", describe(result));
}

std::string describe(Result result) {
  const char* name = nullptr;
  const char* text = nullptr;
  driver.cuGetErrorName(result, &name);
  driver.cuGetErrorString(result, &text);
  if (name == nullptr || text == nullptr)
    return fmt::format("CUDA error {}", static_cast<int>(result));
  return fmt::format("{} ({})", text, name);
}

} // namespace specfold::backend::cuda
