#include "codegen/nvptx/libdevice.hpp"

#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/fork.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <vector>

namespace specfold::codegen::nvptx {
namespace {

namespace fs = std::filesystem;

/// Folders that may hold nvvm/libdevice, the most specific first.
std::vector<fs::path> toolkits() {
  std::vector<fs::path> roots;
  const auto add_variable = [&](const char* name) {
    if (const char* value = std::getenv(name); value && *value != '\0') roots.emplace_back(value);
  };
  add_variable("CUDA_HOME");
  add_variable("CUDA_PATH");
  // In a Python environment, NVIDIA's wheels lie beside ours; in any other, we are in its lib/.
  if (Dl_info self; dladdr(reinterpret_cast<void*>(&toolkits), &self) != 0) {
    fs::path folder = fs::path(self.dli_fname).parent_path();
    for (int level = 0; level < 2; ++level) {
      folder = folder.parent_path();
      roots.insert(roots.end(), {folder / "nvidia/cu13", folder / "nvidia/cuda_nvcc", folder});
    }
  }
  add_variable("CONDA_PREFIX");
  roots.insert(roots.end(), {"/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"});
  return roots;
}

fs::path locate(std::string_view needed_by) {
  if (const char* chosen = std::getenv("SPECFOLD_LIBDEVICE"); chosen && *chosen != '\0') {
    if (std::error_code ignored; fs::is_regular_file(chosen, ignored)) return chosen;
  } else {
    for (const fs::path& root : toolkits()) {
      fs::path path = root / "nvvm/libdevice/libdevice.10.bc";
      if (std::error_code ignored; fs::is_regular_file(path, ignored)) return path;
    }
  }
  fail(errc::build,
       "'{}' needs NVIDIA's libdevice.10.bc, which was not found: run "
       "`pip install 'specfold[cuda]'` (which brings nvidia-nvvm) or `conda install "
       "cuda-nvvm-tools`, install the CUDA toolkit, or set SPECFOLD_LIBDEVICE to the file",
       needed_by);
}

} // namespace

std::span<const std::byte> libdevice(std::string_view needed_by) {
  static constinit ForkSafeMutex mutex;
  static constinit const Bytes* bitcode = nullptr; // Never freed: a compilation may outlast main.
  const std::scoped_lock lock(mutex);
  if (bitcode == nullptr) bitcode = new Bytes(read_file(locate(needed_by)));
  return *bitcode;
}

} // namespace specfold::codegen::nvptx
