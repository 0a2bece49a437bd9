#pragma once

#include "backends/backend.hpp"
#include "specfold/bundle.hpp"

namespace specfold {

struct detail::Access {
  template <class Handle> static const auto& impl(const Handle& handle) { return handle.impl_; }

  template <class Handle, class... Parts> static Handle make(Parts&&... parts) {
    return Handle(std::forward<Parts>(parts)...);
  }
};

namespace runtime {

using detail::Access;

/// Throws `errc::runtime` in a forked child that cannot use the device.
backend::Device& backend_of(const Device& device);

/// Whether kernels and fills on `device` can use `memory`, which may be another device's.
bool can_reach(const Device& device, const Memory& memory);

} // namespace runtime
} // namespace specfold
