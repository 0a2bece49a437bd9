// Memory that another library allocated, and what can be proved of its bounds.

#include "runtime/access.hpp"
#include "runtime/memory/allocation.hpp"
#include "support/fail.hpp"

namespace specfold {
namespace {

using runtime::Access;
using runtime::Allocation;
using runtime::Bounds;
using Origin = Bounds::Origin;

[[noreturn]] void fail_to_borrow(const Device& device, const ForeignMemory& foreign) {
  fail(errc::invalid, "{} cannot reach the {} bytes at {}", device.info().id, foreign.size,
       foreign.data);
}

Bounds bounds_of(std::span<const std::byte> bytes) {
  return Bounds::of(bytes.data(), bytes.size(), Origin::unknown);
}

/// The bytes themselves.
Bounds checked_view(const Device& device, const ForeignMemory& foreign) {
  const Bounds view = Bounds::of(foreign.data, foreign.size, Origin::unknown);
  if (foreign.size != 0 && (foreign.data == nullptr || view.end < view.begin))
    fail_to_borrow(device, foreign);
  if (!foreign.allocation.empty() && !bounds_of(foreign.allocation).holds(view))
    fail(errc::invalid, "the {} bytes at {} lie outside the allocation that is given for them",
         foreign.size, foreign.data);
  return view;
}

Memory borrow(const Device& device, ForeignMemory foreign, const Bounds& view, MemoryKind kind,
              backend::Loan loan) {
  Allocation allocation{
      device, kind, foreign.access, {}, std::move(foreign.owner), {}, std::move(loan.tether)};
  if (!foreign.allocation.empty()) {
    allocation.bounds = bounds_of(foreign.allocation);
  } else if (foreign.size == 0) {
    // It may point to the end of one allocation, and so to the start of another.
  } else if (const std::optional<Memory> ours = Memory::find(foreign.data)) {
    allocation.parent = Access::impl(*ours);
    allocation.bounds = allocation.parent->bounds;
    if (!allocation.bounds.holds(view))
      fail(errc::invalid, "the {} bytes at {} run past the end of their allocation", foreign.size,
           foreign.data);
  } else if (bounds_of(loan.allocation).holds(view)) {
    allocation.bounds = bounds_of(loan.allocation);
  } else {
    allocation.bounds.origin = Origin::foreign;
  }
  return Access::make<Memory>(std::make_shared<const Allocation>(std::move(allocation)),
                              foreign.data, foreign.size);
}

} // namespace

Memory Memory::wrap(const Device& device, ForeignMemory foreign) {
  const Bounds view = checked_view(device, foreign);
  if (foreign.size == 0) {
    const bool on_host = device.info().abilities.runs_on_host;
    return borrow(device, std::move(foreign), view, on_host ? MemoryKind::host : MemoryKind::device,
                  {});
  }
  backend::Device& impl = runtime::backend_of(device);
  const std::span bytes(static_cast<const std::byte*>(foreign.data), foreign.size);
  const std::optional<MemoryKind> kind = impl.kind_of(bytes.data());
  if (!kind) fail_to_borrow(device, foreign);
  backend::Loan loan = impl.borrow(bytes);
  if (!bounds_of(loan.allocation).holds(view) && !impl.kind_of(&bytes.back()))
    fail_to_borrow(device, foreign);
  return borrow(device, std::move(foreign), view, *kind, std::move(loan));
}

Memory Memory::wrap(const Device& device, void* data, std::size_t bytes,
                    std::shared_ptr<const void> owner, MemoryAccess access) {
  return wrap(device, {data, bytes, std::move(owner), access});
}

Memory Memory::use_host(const Device& device, ForeignMemory foreign) {
  if (!device.info().abilities.uses_host_in_place)
    fail(errc::feature_not_supported, "{} cannot use host memory in place; copy it to the device",
         device.info().id);
  const Bounds view = checked_view(device, foreign);
  backend::Loan loan;
  if (foreign.size != 0) {
    const std::optional<Memory> ours = find(foreign.data);
    if (ours && ours->kind() == MemoryKind::device && !ours->device().info().abilities.runs_on_host)
      fail(errc::invalid, "the bytes at {} are device memory of {}, not host memory", foreign.data,
           ours->device().info().id);
    loan.tether = runtime::backend_of(device).pin(
        {static_cast<const std::byte*>(foreign.data), foreign.size}, foreign.access);
  }
  return borrow(device, std::move(foreign), view, MemoryKind::host, std::move(loan));
}

} // namespace specfold
