#include "llvm_to_spirv/emit.hpp"

#include "llvm_to_spirv/function.hpp"
#include "llvm_to_spirv/opencl/lower.hpp"
#include "llvm_to_spirv/prepare.hpp"

namespace specfold::llvm_to_spirv {
namespace {

class ModuleEmitter {
public:
  explicit ModuleEmitter(llvm::Module& module) : globals_(module) {}

  /// Throws, and adds nothing, when a function that `entry` reaches is refused.
  void add_entry_point(llvm::Function& entry) {
    llvm::SmallSetVector<llvm::Function*, 8> reached;
    reached.insert(&entry);
    for (std::size_t next = 0; next < reached.size(); ++next)
      reached.insert_range(emitted(*reached[next]).callees);

    std::set<Id> interface;
    bool forbids_contraction = false;
    for (llvm::Function* function : reached) {
      const EmittedFunction& code = emitted(*function);
      interface.insert(code.builtin_variables.begin(), code.builtin_variables.end());
      forbids_contraction |= code.forbids_contraction;
      if (!written_.insert(function).second) continue;
      sections_.names.add(code.names);
      sections_.decorations.add(code.decorations);
      (function->isDeclaration() ? sections_.imports : sections_.definitions).add(code.code);
    }
    if (!is_kernel(entry)) return;
    sections_.entry_points.add(OpEntryPoint,
                               {word(spv::ExecutionModel::Kernel), globals_.function(entry)},
                               entry.getName(), Words(interface.begin(), interface.end()));
    add_modes(entry, forbids_contraction);
  }

  void add_variable(const llvm::GlobalVariable& variable) { globals_.variable(variable); }

  spirv::Module finish() const { return globals_.finish(sections_); }

private:
  const EmittedFunction& emitted(llvm::Function& function) {
    auto found = functions_.find(&function);
    if (found != functions_.end()) return found->second;
    if (!function.isDeclaration()) prepare_for_spirv(function);
    return functions_[&function] = FunctionEmitter(globals_, function).run();
  }

  void add_modes(const llvm::Function& kernel, bool forbids_contraction) {
    const Id id = globals_.function(kernel);
    if (forbids_contraction)
      sections_.modes.add(OpExecutionMode, {id, word(spv::ExecutionMode::ContractionOff)});
    if (auto size = integers_of(kernel.getMetadata("reqd_work_group_size")); !size.empty()) {
      size.resize(3, 1);
      sections_.modes.add(OpExecutionMode, {id, word(spv::ExecutionMode::LocalSize), word(size[0]),
                                            word(size[1]), word(size[2])});
    }
    // A negative size names a default, such as the device's primary size.
    const auto lanes = integers_of(kernel.getMetadata("intel_reqd_sub_group_size"));
    if (!lanes.empty() && lanes[0] > 0) {
      globals_.require(spv::Capability::SubgroupDispatch);
      sections_.modes.add(OpExecutionMode,
                          {id, word(spv::ExecutionMode::SubgroupSize), word(lanes[0])});
    }
  }

  Globals globals_;
  Globals::Sections sections_;
  std::map<const llvm::Function*, EmittedFunction> functions_;
  llvm::SmallPtrSet<const llvm::Function*, 8> written_;
};

/// SPIR-V has no data layout of its own: it is always OpenCL's.
void check_target(const llvm::Module& module) {
  const llvm::Triple& triple = module.getTargetTriple();
  // DPC++ adds the device to the architecture, as in "spir64_x86_64".
  if (!triple.empty() && !triple.str().starts_with("spir64") &&
      !triple.str().starts_with("spirv64"))
    fail(errc::feature_not_supported, "the module is for {}; SPIR-V can only be made from spir64",
         triple.str());
  const llvm::DataLayout& layout = module.getDataLayout();
  if (layout.isBigEndian() || layout.getPointerSize() != 8 ||
      layout.getABIIntegerTypeAlignment(64) != 8)
    fail(errc::feature_not_supported, "the data layout '{}' is not that of spir64",
         layout.getStringRepresentation());
}

} // namespace

Emitted emit_spirv(llvm::Module& module, Variables variables) {
  check_target(module);
  lower_opencl_builtins(module);
  place_generic_variables(module);
  for (llvm::GlobalVariable& variable : module.globals()) split_long_table(variable);
  ModuleEmitter emitter(module);
  std::vector<Refusal> refused;
  for (llvm::Function& function : module) {
    if (function.isDeclaration() || function.hasLocalLinkage()) continue;
    try {
      emitter.add_entry_point(function);
    } catch (const Error& error) {
      refused.push_back({function.getName().str(), error.what(), is_kernel(function)});
    }
  }
  for (const llvm::GlobalVariable& variable : module.globals()) {
    if (variables == Variables::used || variable.isDeclaration() || variable.hasLocalLinkage() ||
        variable.hasAppendingLinkage())
      continue;
    try {
      emitter.add_variable(variable);
    } catch (const Error& error) {
      refused.push_back({variable.getName().str(), error.what(), false});
    }
  }
  return {emitter.finish(), std::move(refused)};
}

} // namespace specfold::llvm_to_spirv
