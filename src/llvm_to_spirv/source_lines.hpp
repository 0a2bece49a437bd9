#pragma once

// Debug information is written only for a module that has been through `keep_debug_info`.

#include "spirv/writer.hpp"

namespace llvm {
class DebugLoc;
class Function;
class Module;
class Value;
} // namespace llvm

namespace specfold::llvm_to_spirv {

class Globals;

void keep_debug_info(llvm::Module& module);
bool keeps_debug_info(const llvm::Module& module);

/// Says where the instructions that follow in `out` come from.
void write_line(Globals& globals, const llvm::DebugLoc& location, spirv::Writer& out);
/// Likewise for the `OpFunction` that follows.
void write_line(Globals& globals, const llvm::Function& function, spirv::Writer& out);

/// Names the variables that `function` declares or uses, as llvm_host/variable_notes.hpp has it.
void write_variable_notes(Globals& globals, const llvm::Function& function,
                          const std::function<spirv::Id(const llvm::Value*)>& id_of,
                          spirv::Writer& names);

} // namespace specfold::llvm_to_spirv
