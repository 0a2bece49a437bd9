#pragma once

// What the runtime needs of a kind of device. The runtime checks every argument and range before it
// calls, and keeps memory and executables alive until the commands that use them are complete.

#include "backends/commands.hpp"
#include "codegen/common/request.hpp"
#include "support/fork.hpp"

#include <memory>
#include <optional>
#include <span>

namespace specfold {
struct DeviceTraits;
} // namespace specfold

namespace specfold::backend {

/// Loaded code for one kernel. Destroying it frees the code.
class Executable {
public:
  virtual ~Executable() = default;
  virtual const KernelReport& report() const = 0;
};

/// What a driver adds to bytes that someone else allocated.
struct Loan {
  std::span<const std::byte> allocation; ///< All that holds them; empty when unknown.
  std::shared_ptr<const void> tether;    ///< Keeps them within the device's reach.
};

/// Rows of pixels in a device's own memory.
struct Plane {
  const void* data = nullptr;
  ImageFormat format;
  std::size_t width = 0;
  std::size_t rows = 0;
  std::size_t pitch = 0; ///< In bytes.
};

/// What a kernel passes to `Builtin::filter_texture`.
struct Texture {
  std::uint64_t handle = 0;
};

/// Safe from any thread.
class Device {
public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;
  /// By default, those of the code that specfold makes.
  virtual DeviceTraits traits() const;
  virtual std::unique_ptr<Queue> create_queue(const QueueOptions& options) = 0;

  /// `bytes` is not zero. Throws `errc::memory_allocation`.
  virtual void* allocate(std::size_t bytes, MemoryKind kind) = 0;
  /// No command is using the memory.
  virtual void release(void* address, std::size_t bytes, MemoryKind kind) noexcept = 0;
  /// Others may queue work on the allocation that holds `address`, which we would not see.
  virtual void lend(const void* /*address*/) {}
  /// What kind of memory someone else's address is; nothing when kernels cannot reach it.
  virtual std::optional<MemoryKind> kind_of(const void* address) const = 0;
  /// For bytes that kernels reach.
  virtual Loan borrow(std::span<const std::byte> /*bytes*/) { return {}; }
  /// Lets kernels reach host memory while the result lives. Only if `uses_host_in_place`.
  virtual std::shared_ptr<const void> pin(std::span<const std::byte>, MemoryAccess) { return {}; }
  /// Null unless the device has hardware that filters these pixels.
  virtual std::shared_ptr<const Texture> make_texture(const Plane& /*plane*/) { return nullptr; }

  /// The group size for a kernel that cannot tell one from another; it need not divide `range`.
  /// Nothing when the device needs one that does.
  virtual std::optional<Extents> free_group_size(const Extents& range) const = 0;
  /// What a group's size is best a multiple of. Nothing where only compiled code knows its limits.
  virtual std::optional<unsigned> preferred_group_multiple() const { return std::nullopt; }
  /// `facts` without those that this device's code would not use, so that they cause no rebuild.
  virtual codegen::LaunchFacts useful_facts(const codegen::LaunchFacts& facts) const = 0;
  /// The variants worth timing against `first`, which was made for `request`.
  virtual codegen::Offer offer_variants(const codegen::Request& /*request*/,
                                        const KernelReport& /*first*/) const {
    return {};
  }
  /// `Knobs::draft` for a launch of so many work-items; zero for no draft.
  virtual std::uint32_t draft_allowance(const codegen::Request& /*request*/,
                                        std::uint64_t /*items*/) const {
    return 0;
  }
  /// Whether `load` waits for the device's work to end, and holds up other calls meanwhile.
  virtual bool loads_only_when_idle() const { return false; }

  /// All that the result of `compile` depends on besides the request and our own build.
  virtual std::string code_identity() const = 0;
  /// Code that a cache can keep and that `load` takes back, in this process or a later one.
  virtual Bytes compile(const codegen::Request& request) = 0;
  virtual std::unique_ptr<Executable> load(const KernelInfo& kernel,
                                           std::span<const std::byte> code) = 0;

  /// A forked child must not call a driver that does not survive, even to free something.
  bool lost_to_fork() const {
    return generation_ != process_generation() && !info().abilities.survives_fork;
  }

private:
  unsigned generation_ = process_generation();
};

struct Discovery {
  std::vector<std::shared_ptr<Device>> devices;
  std::vector<Unavailable> unavailable;
};

// Each is called at most once in a process, and does not throw for want of a driver.
Discovery discover_cpu();
Discovery discover_cuda();
Discovery discover_opencl();

} // namespace specfold::backend
