#pragma once

#include "api/opencl/error.hpp"

#include <mutex>
#include <vector>

namespace specfold::icd {

/// An object's destructor callbacks. They run when this goes, the latest first.
template <class Handle> class Farewells {
public:
  using Callback = void(CL_CALLBACK*)(Handle, void*);

  Farewells() = default;
  Farewells(const Farewells&) = delete;
  Farewells& operator=(const Farewells&) = delete;
  ~Farewells() {
    for (auto call = calls_.rbegin(); call != calls_.rend(); ++call)
      call->callback(call->handle, call->user_data);
  }

  void add(Handle handle, Callback callback, void* user_data) {
    const std::scoped_lock lock(mutex_);
    calls_.push_back({handle, not_null(callback, "pfn_notify"), user_data});
  }

private:
  struct Call {
    Handle handle;
    Callback callback;
    void* user_data;
  };

  std::mutex mutex_;
  std::vector<Call> calls_;
};

} // namespace specfold::icd
