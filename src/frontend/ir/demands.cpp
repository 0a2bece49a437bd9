#include "frontend/ir/demands.hpp"

#include "llvm_to_spirv/ir.hpp"
#include "spirv/demands.hpp"

#include <fmt/core.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include <array>

namespace specfold::frontend {
namespace {

/// Those of a function, after "sycl-".
constexpr auto harmless_attributes =
    std::to_array<llvm::StringLiteral>({"device",
                                        "device-has",
                                        "entry-point",
                                        "forceinline",
                                        "fpga-cluster",
                                        "grf-size",
                                        "max-linear-work-group-size",
                                        "max-work-group-size",
                                        "module-id",
                                        "nd-range-kernel",
                                        "optlevel",
                                        "pipelined",
                                        "register-alloc-mode",
                                        "register-map-interface",
                                        "single-task",
                                        "single-task-kernel",
                                        "streaming-interface",
                                        "unique-id",
                                        "work-group-scratch",
                                        "work-group-size-hint",
                                        "work-group-static"});

/// Those of a kernel. The writer honours the first two.
constexpr auto known_metadata = std::to_array<llvm::StringLiteral>(
    {"reqd_work_group_size", "intel_reqd_sub_group_size",
     // Hints, and promises about the launch.
     "work_group_size_hint", "vec_type_hint", "work_group_num_dim", "max_work_group_size",
     "max_linear_work_group_size", "max_global_work_dim", "no_global_work_offset",
     "min_work_groups_per_cu", "max_work_groups_per_mp", "RegisterAllocMode",
     // Descriptions.
     "annotation", "dbg", "prof", "srcloc", "intel_declared_aspects", "intel_used_aspects",
     "sycl_declared_aspects", "sycl_fixed_targets", "sycl_kernel_omit_args", "sycl_used_aspects",
     "work_group_scope", "work_item_scope", "spirv.Decorations", "spirv.ParameterDecorations",
     // For FPGAs.
     "disable_loop_pipelining", "initiation_interval", "ip_interface", "loop_fuse",
     "max_concurrency", "num_simd_work_items", "pipeline_kernel", "scheduler_target_fmax_mhz",
     "stall_enable", "stall_free"});

std::optional<spirv::Word> number_in(const llvm::MDNode& node, unsigned index) {
  if (index >= node.getNumOperands()) return std::nullopt;
  const auto* number =
      llvm::mdconst::dyn_extract_or_null<llvm::ConstantInt>(node.getOperand(index));
  return number != nullptr ? std::optional<spirv::Word>(number->getLimitedValue()) : std::nullopt;
}

/// Each of these functions gives the first demand that is not met, or an empty string.
std::string unmet_decoration(const llvm::Metadata* list) {
  const auto* decorations = llvm::dyn_cast_or_null<llvm::MDNode>(list);
  if (decorations == nullptr) return {};
  for (const llvm::Metadata* entry : decorations->operands()) {
    const auto* node = llvm::dyn_cast_or_null<llvm::MDNode>(entry);
    const std::optional<spirv::Word> number = node != nullptr ? number_in(*node, 0) : std::nullopt;
    if (!number) continue;
    using enum spv::Decoration;
    const auto kind = static_cast<spv::Decoration>(*number);
    // The IR has its own way to say these.
    if (!spirv::changes_no_result(kind) &&
        !llvm::is_contained({Alignment, BuiltIn, Constant, FuncParamAttr, LinkageAttributes,
                             NoContraction, Volatile},
                            kind))
      return spirv::describe(kind);
  }
  return {};
}

std::string unmet_attribute(const llvm::Function& function) {
  for (const llvm::Attribute& attribute : function.getAttributes().getFnAttrs()) {
    llvm::StringRef name = attribute.isStringAttribute() ? attribute.getKindAsString() : "";
    if (!name.consume_front("sycl-") || llvm::is_contained(harmless_attributes, name)) continue;
    // DPC++ repeats these two as the metadata that the writer reads.
    if (name == "work-group-size" && function.hasMetadata("reqd_work_group_size")) continue;
    if (name == "sub-group-size" && function.hasMetadata("intel_reqd_sub_group_size")) continue;
    return fmt::format("the attribute 'sycl-{}'", name.str());
  }
  return {};
}

std::string unmet_metadata(const llvm::Function& kernel) {
  llvm::SmallVector<llvm::StringRef> names;
  kernel.getContext().getMDKindNames(names);
  llvm::SmallVector<std::pair<unsigned, llvm::MDNode*>> attached;
  kernel.getAllMetadata(attached);
  for (const auto& [kind, node] : attached) {
    const llvm::StringRef name = names[kind];
    if (!name.starts_with("kernel_arg_") && !name.starts_with("intel.") &&
        !name.starts_with("llvm.") && !llvm::is_contained(known_metadata, name))
      return fmt::format("the metadata '{}'", name.str());
    if (name != "spirv.ParameterDecorations") continue;
    for (const llvm::Metadata* list : node->operands())
      if (std::string demand = unmet_decoration(list); !demand.empty()) return demand;
  }
  return {};
}

std::string unmet_demand(const llvm::GlobalObject& symbol) {
  if (symbol.isThreadLocal()) return "a thread-local variable";
  const unsigned decorations = symbol.getContext().getMDKindID("spirv.Decorations");
  std::string demand = unmet_decoration(symbol.getMetadata(decorations));
  const auto* function = llvm::dyn_cast<llvm::Function>(&symbol);
  if (function == nullptr) return demand;
  if (demand.empty()) demand = unmet_attribute(*function);
  if (demand.empty() && llvm_to_spirv::is_kernel(*function)) demand = unmet_metadata(*function);
  for (const llvm::Instruction& instruction : llvm::instructions(*function))
    if (demand.empty()) demand = unmet_decoration(instruction.getMetadata(decorations));
  return demand;
}

} // namespace

std::vector<llvm_to_spirv::Refusal> refuse_unmet_demands(llvm::Module& module) {
  std::vector<llvm_to_spirv::Refusal> refused;
  llvm::SmallPtrSet<const llvm::User*, 8> seen;
  for (llvm::GlobalObject& symbol : module.global_objects()) {
    const std::string demand = unmet_demand(symbol);
    if (demand.empty()) continue;
    for (llvm::SmallVector<llvm::User*> pending{&symbol}; !pending.empty();) {
      llvm::User* user = pending.pop_back_val();
      if (auto* instruction = llvm::dyn_cast<llvm::Instruction>(user))
        user = instruction->getFunction();
      if (!seen.insert(user).second) continue;
      llvm::append_range(pending, user->users());
      auto* reached = llvm::dyn_cast<llvm::GlobalObject>(user);
      if (!reached || reached->isDeclaration() || reached->hasLocalLinkage()) continue;
      const auto* function = llvm::dyn_cast<llvm::Function>(reached);
      refused.push_back({reached->getName().str(),
                         fmt::format("it uses {}, which specfold does not support", demand),
                         function != nullptr && llvm_to_spirv::is_kernel(*function)});
      reached->setLinkage(llvm::GlobalValue::InternalLinkage);
    }
  }
  return refused;
}

void carry_execution_modes(const llvm::Module& module, spirv::Amendments& amendments) {
  const llvm::NamedMDNode* modes = module.getNamedMetadata("spirv.ExecutionMode");
  if (modes == nullptr) return;
  for (const llvm::MDNode* node : modes->operands()) {
    std::vector<spirv::Word> words;
    while (const auto number = number_in(*node, words.size() + 1)) words.push_back(*number);
    if (words.empty() || spirv::changes_no_result(static_cast<spv::ExecutionMode>(words[0])))
      continue;
    if (const auto* kernel =
            llvm::mdconst::dyn_extract_or_null<llvm::Function>(node->getOperand(0)))
      amendments.modes.emplace(kernel->getName().str(), std::move(words));
  }
}

} // namespace specfold::frontend
