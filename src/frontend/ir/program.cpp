#include "frontend/ir/program.hpp"

#include "frontend/ir/constructors.hpp"
#include "frontend/ir/demands.hpp"
#include "frontend/ir/hints.hpp"
#include "llvm_to_spirv/ir.hpp"
#include "spirv/declarations.hpp"
#include "support/fail.hpp"

#include <llvm/IR/Module.h>

#include <algorithm>

namespace specfold::frontend {
namespace {

using llvm_to_spirv::is_kernel;
using llvm_to_spirv::Refusal;

/// SPIR-V has no array of length zero, which is how C declares one of unknown length.
void give_open_arrays_a_length(llvm::Module& module) {
  for (llvm::GlobalVariable& open : llvm::make_early_inc_range(module.globals())) {
    const auto* type = llvm::dyn_cast<llvm::ArrayType>(open.getValueType());
    if (!open.isDeclaration() || type == nullptr || type->getNumElements() != 0) continue;
    auto* sized = new llvm::GlobalVariable(module, llvm::ArrayType::get(type->getElementType(), 1),
                                           open.isConstant(), open.getLinkage(), nullptr, "", &open,
                                           open.getThreadLocalMode(), open.getAddressSpace());
    sized->takeName(&open);
    open.replaceAllUsesWith(sized);
    open.eraseFromParent();
  }
}

void carry_declarations(const llvm::Function& kernel, spirv::Amendments& amendments) {
  constexpr std::size_t longest_string = 200'000; // It must fit one instruction.
  for (const std::string_view key :
       {spirv::parameter_names_key, spirv::type_names_key, spirv::qualifiers_key}) {
    const llvm::MDNode* node = kernel.getMetadata(key);
    if (node == nullptr || node->getNumOperands() == 0) continue;
    std::vector<std::string_view> entries;
    for (const llvm::Metadata* operand : node->operands()) {
      const auto* text = llvm::dyn_cast_or_null<llvm::MDString>(operand);
      entries.emplace_back(text != nullptr ? text->getString() : "");
    }
    std::string string = spirv::declaration_string(key, kernel.getName(), entries);
    if (string.size() < longest_string) amendments.strings.push_back(std::move(string));
  }
}

spirv::Amendments find_amendments(const llvm::Module& module, const LifetimeKernels& lifetime,
                                  Exports exports) {
  spirv::Amendments amendments;
  for (const std::string& name : lifetime.initializers)
    amendments.modes.insert({name, {static_cast<spirv::Word>(spv::ExecutionMode::Initializer)}});
  for (const std::string& name : lifetime.finalizers)
    amendments.modes.insert({name, {static_cast<spirv::Word>(spv::ExecutionMode::Finalizer)}});
  carry_execution_modes(module, amendments);
  for (const llvm::Function& function : module) {
    if (!is_kernel(function) || function.isDeclaration()) continue;
    carry_declarations(function, amendments);
    if (const std::string hints = spell_hints(function); !hints.empty())
      amendments.strings.push_back(spirv::declaration_string(
          spirv::hints_key, function.getName(), std::array<std::string_view, 1>{hints}));
  }
  for (const llvm::GlobalObject& symbol : module.global_objects())
    if (exports == Exports::all && !symbol.isDeclaration() && symbol.isWeakForLinker())
      amendments.weak_symbols.insert(symbol.getName().str());
  return amendments;
}

/// No kernel may run without the module's constructors.
void spread_refusal_of_constructors(llvm_to_spirv::Emitted& emitted,
                                    const LifetimeKernels& lifetime) {
  const auto is_lifetime_kernel = [&](const Refusal& refusal) {
    return llvm::is_contained(lifetime.initializers, refusal.entry_point) ||
           llvm::is_contained(lifetime.finalizers, refusal.entry_point);
  };
  const auto failed = std::ranges::find_if(emitted.refused, is_lifetime_kernel);
  if (failed == emitted.refused.end()) return;
  const std::string reason = "a constructor or destructor of its module: " + failed->reason;
  if (emitted.module.entry_points().empty()) fail(errc::kernel_not_supported, "{}", reason);
  std::vector<Refusal> all;
  for (const spirv::EntryPoint& kernel : emitted.module.entry_points())
    all.push_back({std::string(kernel.name), reason});
  refuse_kernels(emitted, std::move(all));
}

bool is_listed_as_constructor(const llvm::Function& function) {
  const llvm::GlobalVariable* list = function.getParent()->getNamedGlobal("llvm.global_ctors");
  return list != nullptr && list->hasInitializer() &&
         llvm::any_of(function.users(), [&](const llvm::User* entry) {
           return llvm::is_contained(list->getInitializer()->operand_values(), entry);
         });
}

} // namespace

Exports hide_private_functions(llvm::Module& module, bool linkable) {
  const auto is_users_kernel = [](const llvm::Function& function) {
    return is_kernel(function) && !function.isDeclaration() && !is_listed_as_constructor(function);
  };
  const bool exports_all = linkable || llvm::none_of(module, is_users_kernel);
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    if (is_users_kernel(function))
      function.setLinkage(llvm::GlobalValue::ExternalLinkage);
    else if (!exports_all || function.isDiscardableIfUnused())
      function.setLinkage(llvm::GlobalValue::InternalLinkage);
    else if (function.hasFnAttribute(llvm::Attribute::InlineHint))
      function.setLinkage(llvm::GlobalValue::WeakODRLinkage); // Each user of its header has one.
  }
  return exports_all ? Exports::all : Exports::kernels;
}

llvm_to_spirv::Emitted emit_program(llvm::Module& module, Exports exports) {
  const LifetimeKernels lifetime = make_lifetime_kernels(module);
  give_open_arrays_a_length(module);
  const std::vector<Refusal> demanding = refuse_unmet_demands(module);
  const spirv::Amendments amendments = find_amendments(module, lifetime, exports);

  using llvm_to_spirv::Variables;
  llvm_to_spirv::Emitted emitted = llvm_to_spirv::emit_spirv(
      module, exports == Exports::all ? Variables::external : Variables::used);
  emitted.module = spirv::amend(emitted.module, amendments);
  llvm::append_range(emitted.refused, demanding);
  spread_refusal_of_constructors(emitted, lifetime);
  return emitted;
}

void refuse_kernels(llvm_to_spirv::Emitted& emitted, std::vector<Refusal> refusals) {
  spirv::Amendments amendments;
  for (const Refusal& refusal : refusals) amendments.dropped_kernels.insert(refusal.entry_point);
  emitted.module = spirv::amend(emitted.module, amendments);
  std::ranges::move(refusals, std::back_inserter(emitted.refused));
}

} // namespace specfold::frontend
