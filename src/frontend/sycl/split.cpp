#include "frontend/sycl/split.hpp"

#include "llvm_to_spirv/ir.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <map>

namespace specfold::frontend {
namespace {

bool is_entry_point(const llvm::Function& function, const PostLinkOptions& options) {
  if (function.isDeclaration()) return false;
  if (llvm_to_spirv::is_kernel(function) || function.hasFnAttribute("indirectly-callable"))
    return true;
  if (options.only_kernels_as_entry_points || !function.hasFnAttribute("sycl-module-id"))
    return false;
  const llvm::StringRef name = llvm_to_spirv::MangledName(function.getName()).name;
  return llvm::none_of(std::array{"__spirv_", "__sycl_", "__esimd_", "__builtin_"},
                       [&](const char* prefix) { return name.starts_with(prefix); });
}

/// Kernels of one source part ways when a device might run one and not the other.
std::string source_key(const llvm::Function& function) {
  std::string key;
  for (const char* attribute : {"sycl-module-id", "indirectly-callable", "sycl-grf-size"})
    key += function.getFnAttribute(attribute).getValueAsString().str() + '-';
  for (const llvm::StringRef kind : {"sycl_used_aspects", "reqd_work_group_size",
                                     "work_group_num_dim", "intel_reqd_sub_group_size"}) {
    std::vector<std::int64_t> integers = llvm_to_spirv::integers_of(function.getMetadata(kind));
    if (kind == "sycl_used_aspects") llvm::sort(integers);
    for (const std::int64_t integer : integers) key += '-' + std::to_string(integer);
    key += '-';
  }
  return key + function.getFnAttribute("sycl-optlevel").getValueAsString().str() + '-';
}

std::string image_key(const llvm::Function& function, PostLinkOptions::Split split) {
  if (split == PostLinkOptions::Split::kernel) return function.getName().str();
  return split == PostLinkOptions::Split::source ? source_key(function) : "";
}

using IndirectTargets = llvm::DenseMap<llvm::FunctionType*, std::vector<const llvm::Function*>>;

std::vector<const llvm::GlobalValue*> direct_uses(const llvm::GlobalValue& global,
                                                  const IndirectTargets& targets) {
  llvm::SmallSetVector<const llvm::Constant*, 32> constants;
  const auto add_operands = [&](const llvm::User& user) {
    for (const llvm::Value* operand : user.operands())
      if (llvm::isa_and_nonnull<llvm::Constant>(operand) && !llvm::isa<llvm::ConstantData>(operand))
        constants.insert(llvm::cast<llvm::Constant>(operand));
  };
  add_operands(global);
  if (const auto* function = llvm::dyn_cast<llvm::Function>(&global))
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      add_operands(instruction);
      const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (call && call->isIndirectCall())
        constants.insert_range(targets.lookup(call->getFunctionType()));
    }

  std::vector<const llvm::GlobalValue*> uses;
  for (std::size_t next = 0; next < constants.size(); ++next) {
    if (const auto* used = llvm::dyn_cast<llvm::GlobalValue>(constants[next]))
      uses.push_back(used);
    else
      add_operands(*constants[next]);
  }
  return uses;
}

/// Metadata can mention what is not part of the image.
struct LeaveOut final : llvm::ValueMaterializer {
  llvm::Value* materialize(llvm::Value* value) override {
    return llvm::isa<llvm::GlobalValue>(value) ? llvm::PoisonValue::get(value->getType()) : nullptr;
  }
};

class Copier {
public:
  explicit Copier(llvm::Module& to) : to_(to) {}

  template <class Global> Global* copy_of(const Global* original) {
    return llvm::cast<Global>(map_[original]);
  }

  void declare(const llvm::GlobalValue& original) {
    llvm::GlobalObject* copy = nullptr;
    if (const auto* function = llvm::dyn_cast<llvm::Function>(&original)) {
      auto* declared = llvm::Function::Create(function->getFunctionType(), original.getLinkage(),
                                              original.getAddressSpace(), original.getName(), &to_);
      declared->copyAttributesFrom(function);
      copy = declared;
    } else {
      const auto& variable = llvm::cast<llvm::GlobalVariable>(original);
      auto* declared = new llvm::GlobalVariable(
          to_, variable.getValueType(), variable.isConstant(), variable.getLinkage(), nullptr,
          variable.getName(), nullptr, variable.getThreadLocalMode(), variable.getAddressSpace());
      declared->copyAttributesFrom(&variable);
      copy = declared;
    }
    if (const llvm::Comdat* comdat = original.getComdat()) {
      copy->setComdat(to_.getOrInsertComdat(comdat->getName()));
      copy->getComdat()->setSelectionKind(comdat->getSelectionKind());
    }
    map_[&original] = copy;
  }

  void define(const llvm::GlobalValue& original) {
    const auto* function = llvm::dyn_cast<llvm::Function>(&original);
    if (function && !function->isDeclaration()) return copy_body(*function);

    const auto& object = llvm::cast<llvm::GlobalObject>(original);
    llvm::SmallVector<std::pair<unsigned, llvm::MDNode*>> attached;
    object.getAllMetadata(attached);
    for (const auto [kind, node] : attached) copy_of(&object)->addMetadata(kind, *map(node));
    const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&original);
    if (variable && variable->hasInitializer())
      copy_of(variable)->setInitializer(llvm::MapValue(variable->getInitializer(), map_));
  }

  void add_named(llvm::StringRef name, const llvm::MDNode* node) {
    if (name == "llvm.dbg.cu" ? map_.getMappedMD(node).has_value() : !is_about_others(*node))
      to_.getOrInsertNamedMetadata(name)->addOperand(map(node));
  }

private:
  void copy_body(const llvm::Function& original) {
    llvm::Function* copy = copy_of(&original);
    for (const auto [from, to] : llvm::zip(original.args(), copy->args())) {
      to.setName(from.getName());
      map_[&from] = &to;
    }
    llvm::SmallVector<llvm::ReturnInst*> returns;
    llvm::CloneFunctionInto(copy, &original, map_, llvm::CloneFunctionChangeType::ClonedModule,
                            returns, "", nullptr, nullptr, &leave_out_);
  }

  llvm::MDNode* map(const llvm::MDNode* node) {
    return llvm::MapMetadata(node, map_, llvm::RF_None, nullptr, &leave_out_);
  }

  bool is_about_others(const llvm::MDNode& node) const {
    return llvm::any_of(node.operands(), [&](const llvm::Metadata* operand) {
      const auto* global = llvm::mdconst::dyn_extract_or_null<llvm::GlobalValue>(operand);
      return global && map_.count(global) == 0;
    });
  }

  llvm::Module& to_;
  llvm::ValueToValueMapTy map_;
  LeaveOut leave_out_;
};

} // namespace

std::vector<EntryPoints> group_entry_points(llvm::Module& module, const PostLinkOptions& options) {
  std::map<std::string, EntryPoints, std::greater<>> by_key;
  for (llvm::Function& function : module)
    if (is_entry_point(function, options))
      by_key[image_key(function, options.split)].push_back(&function);
  std::vector<EntryPoints> groups;
  groups.reserve(by_key.size());
  for (auto& [key, group] : by_key) groups.push_back(std::move(group));
  if (groups.empty()) groups.emplace_back();
  return groups;
}

Dependencies::Dependencies(const llvm::Module& module) {
  IndirectTargets targets;
  for (const llvm::Function& function : module)
    if (function.hasFnAttribute("referenced-indirectly"))
      targets[function.getFunctionType()].push_back(&function);
  for (std::size_t position = 0; const llvm::GlobalValue& global : module.global_values())
    nodes_[&global] = {position++, direct_uses(global, targets)};
}

std::vector<const llvm::GlobalValue*>
Dependencies::reach(std::vector<const llvm::GlobalValue*> roots) const {
  llvm::SetVector<const llvm::GlobalValue*, std::vector<const llvm::GlobalValue*>> reached;
  reached.insert_range(roots);
  for (std::size_t next = 0; next < reached.size(); ++next)
    reached.insert_range(nodes_.at(reached[next]).uses);
  roots = reached.takeVector();
  std::ranges::sort(roots, {}, [&](const auto* global) { return nodes_.at(global).position; });
  return roots;
}

Splitter::Splitter(const llvm::Module& module) : module_(module), dependencies_(module) {
  // `llvm.used` and its like have done their job by now, and would pull every kernel in.
  for (const llvm::GlobalVariable& variable : module.globals())
    if (!variable.isDeclaration() && !variable.isDiscardableIfUnused() &&
        !variable.getName().ends_with(".used"))
      in_every_part_.push_back(&variable);
  for (const llvm::NamedMDNode& named : module.named_metadata()) {
    llvm::SetVector<const llvm::MDNode*, std::vector<const llvm::MDNode*>> nodes;
    nodes.insert_range(named.operands());
    const bool positional = named.getName().starts_with("sycl.specialization-constants");
    named_metadata_.emplace_back(named.getName(), positional ? std::vector<const llvm::MDNode*>(
                                                                   named.op_begin(), named.op_end())
                                                             : nodes.takeVector());
  }
}

Part Splitter::extract(const EntryPoints& entry_points) const {
  Part part{std::make_unique<llvm::Module>(module_.getName(), module_.getContext()), {}};
  part.module->setSourceFileName(module_.getSourceFileName());
  part.module->setDataLayout(module_.getDataLayout());
  part.module->setTargetTriple(module_.getTargetTriple());
  part.module->setModuleInlineAsm(module_.getModuleInlineAsm());

  std::vector<const llvm::GlobalValue*> globals = in_every_part_;
  llvm::append_range(globals, entry_points);
  globals = dependencies_.reach(std::move(globals));
  Copier copier(*part.module);
  for (const llvm::GlobalValue* global : globals) copier.declare(*global);
  for (const llvm::GlobalValue* global : globals) copier.define(*global);
  for (const auto& [name, nodes] : named_metadata_)
    for (const llvm::MDNode* node : nodes) copier.add_named(name, node);

  for (const llvm::Function* entry : entry_points)
    part.entry_points.push_back(copier.copy_of(entry));
  const llvm::SmallPtrSet<llvm::Function*, 8> visible(llvm::from_range, part.entry_points);
  for (llvm::Function& function : *part.module)
    if (!function.isDeclaration() && !visible.contains(&function)) {
      function.setComdat(nullptr);
      function.setLinkage(llvm::GlobalValue::InternalLinkage);
    }
  return part;
}

void remove_unused_globals(llvm::Module& module) {
  const auto remove_if_unused = [](llvm::GlobalValue& global) {
    global.removeDeadConstantUsers();
    if (global.use_empty()) global.eraseFromParent();
  };
  for (llvm::Function& function : llvm::make_early_inc_range(module))
    if (function.isDeclaration()) remove_if_unused(function);
  for (llvm::GlobalVariable& variable : llvm::make_early_inc_range(module.globals()))
    if (variable.isDeclaration() || variable.isDiscardableIfUnused()) remove_if_unused(variable);
}

} // namespace specfold::frontend
