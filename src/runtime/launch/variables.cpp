#include "runtime/launch/variables.hpp"

#include "specfold/queue.hpp"
#include "spirv/variables.hpp"

namespace specfold::runtime {

const Memory& VariableStore::memory(const Device& device, const spirv::Module& unit,
                                    const spirv::SpecValues& values) {
  if (const std::scoped_lock lock(mutex_); memory_) return *memory_;
  // Without the lock, because this waits for the device. Of two threads, the first to finish wins.
  const spirv::ProgramVariables variables(unit, values);
  const Memory fresh(device, variables.size());
  const Bytes initial = variables.initial_bytes(reinterpret_cast<std::uintptr_t>(fresh.data()));
  Queue(device).copy(fresh, initial).wait();
  const std::scoped_lock lock(mutex_);
  if (!memory_) memory_ = fresh;
  return *memory_;
}

} // namespace specfold::runtime
