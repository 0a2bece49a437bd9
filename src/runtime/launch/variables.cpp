#include "runtime/launch/variables.hpp"

#include "runtime/launch/kernel.hpp"
#include "specfold/queue.hpp"

namespace specfold::runtime {

program::KernelSource initializer_source(const program::KernelSource& user, std::size_t index) {
  return {user.unit, index, user.values, {.vector_width = 1}, /*initializes=*/true};
}

const Memory& VariableStore::memory(const Device& device, const program::KernelSource& user) {
  if (const std::scoped_lock lock(mutex_); memory_) return *memory_;
  // `fork` waits for `mutex_`, so that is not held while this waits for the device. Of two threads
  // the first to finish wins, unless there are initializers, which may print.
  const std::vector<std::size_t> initializers = user.unit->initializers();
  std::unique_lock once(initializing_, std::defer_lock);
  if (!initializers.empty()) once.lock();
  if (const std::scoped_lock lock(mutex_); memory_) return *memory_;

  const spirv::ProgramVariables variables(user.unit->code(), user.values);
  const Memory fresh(device, variables.size());
  const Bytes initial = variables.initial_bytes(reinterpret_cast<std::uintptr_t>(fresh.data()));
  const Queue queue(device);
  queue.copy(fresh, initial).wait();
  for (const std::size_t index : initializers) {
    const auto kernel = std::make_shared<SpecializedKernel>(device, initializer_source(user, index),
                                                            std::make_shared<VariableStore>(fresh));
    const auto size = kernel->frozen().info.required_group_size.value_or(std::array{1U, 1U, 1U});
    queue.submit(Access::make<Kernel>(kernel), {{size[0], size[1], size[2]}}, {}).wait();
  }
  const std::scoped_lock lock(mutex_);
  if (!memory_) {
    extents_ = variables.extents();
    memory_ = fresh;
  }
  return *memory_;
}

std::optional<Memory> VariableStore::slice(const Device& device, const program::KernelSource& user,
                                           spirv::Id variable) {
  const Memory& all = memory(device, user);
  const auto found = extents_.find(variable);
  if (found == extents_.end()) return std::nullopt;
  return all.slice(found->second.offset, found->second.size);
}

} // namespace specfold::runtime
