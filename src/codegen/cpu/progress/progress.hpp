#pragma once

// Keeps a work-item that waits from holding up the one that it waits for. Lanes run in step and
// vectors one after another, so left alone, neither would.

#include "codegen/cpu/kernel.hpp"

namespace specfold::codegen::cpu {

/// Makes each loop that may wait pause now and then, at a barrier with the `pause_mark`, so that
/// the group's other vectors run. The function has the form that `BlockTree` needs.
/// Returns whether there was any such loop.
bool add_pauses(Kernel& kernel);

/// Makes a pause give way to the other lanes of the vector too. Comes straight after `add_pauses`.
void let_lanes_take_turns(llvm::Function& function, unsigned width);

} // namespace specfold::codegen::cpu
