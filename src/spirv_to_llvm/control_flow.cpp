// Blocks, branches and calls. A callee is translated in place at each call, so nothing is inlined
// afterwards, and a block is translated only once a branch can reach it: code that the constants
// switch off costs nothing.

#include "spirv_to_llvm/debug_info.hpp"
#include "spirv_to_llvm/families.hpp"
#include "spirv_to_llvm/limits.hpp"
#include "support/fail.hpp"

#include <queue>

namespace specfold::spirv_to_llvm {

using enum spv::Op;

namespace {

std::string function_name(const spirv::Module& module, Id id) {
  if (const auto* linkage = module.find_decoration(id, spv::Decoration::LinkageAttributes))
    return std::string(Instruction{.operands = linkage->operands}.string(0));
  return module.name(id).empty() ? fmt::format("%{}", id) : std::string(module.name(id));
}

/// Null when `control`, a loop-control mask and its parameters, says nothing of unrolling.
llvm::MDNode* unroll_hint(Builder& builder, const Operation& control) {
  using Mask = spv::LoopControlMask;
  const auto has = [&](Mask mask) { return (control.word(0) & static_cast<Word>(mask)) != 0; };
  llvm::LLVMContext& context = builder.getContext();
  const auto text = [&](const char* name) { return llvm::MDString::get(context, name); };

  llvm::MDNode* hint = nullptr;
  if (has(Mask::DontUnroll)) {
    hint = llvm::MDNode::get(context, text("llvm.loop.unroll.disable"));
  } else if (has(Mask::PartialCount)) {
    constexpr Word largest = 256;
    const std::size_t earlier = std::ranges::count_if(
        std::array{Mask::DependencyLength, Mask::MinIterations, Mask::MaxIterations,
                   Mask::IterationMultiple, Mask::PeelCount},
        has);
    llvm::Constant* count = builder.getInt32(std::clamp(control.word(1 + earlier), 1U, largest));
    hint = llvm::MDNode::get(
        context, {text("llvm.loop.unroll.count"), llvm::ConstantAsMetadata::get(count)});
  } else if (has(Mask::Unroll)) {
    hint = llvm::MDNode::get(context, text("llvm.loop.unroll.enable"));
  } else {
    return nullptr;
  }
  llvm::MDNode* loop = llvm::MDNode::getDistinct(context, {nullptr, hint});
  loop->replaceOperandWith(0, loop);
  return loop;
}

/// One inlined copy of a function's body.
class Body {
public:
  Body(Reader& reader, const spirv::Function& function)
      : reader_(reader), builder_(reader.builder), code_(function.body),
        result_type_(reader.types[function.definition.type]) {}

  Value* translate() {
    translate_block(0);
    while (!pending_.empty()) {
      const std::size_t position = pending_.top();
      pending_.pop();
      llvm::BasicBlock* start = blocks_[position].start;
      start->moveAfter(&start->getParent()->back());
      builder_.SetInsertPoint(start);
      translate_block(position);
    }
    for (const Phi& phi : phis_) complete(phi);
    return join_returns();
  }

private:
  struct Edge {
    Id label;
    llvm::BasicBlock* end; ///< Where the SPIR-V block's code ends.
  };
  struct Block {
    llvm::BasicBlock* start = nullptr;
    llvm::SmallVector<Edge, 2> incoming;
    llvm::MDNode* loop = nullptr; ///< For the branches back to this block.
  };
  struct Phi {
    const Instruction* instruction;
    llvm::PHINode* node;
    std::size_t block;
  };

  void translate_block(std::size_t position) {
    label_ = code_[position].result;
    for (const Instruction& instruction : code_.subspan(position + 1)) {
      reader_.spend();
      if (instruction.opcode == OpLabel) break;
      if (reader_.debug != nullptr) reader_.debug->locate(instruction);
      if (terminate(instruction)) return;
      switch (instruction.opcode) {
      case OpPhi: begin_phi({reader_, instruction}, position); break;
      case OpSelectionMerge: break;
      case OpLoopMerge:
      case OpLoopControlINTEL:
        blocks_[position].loop = unroll_hint(
            builder_,
            Operation(reader_, instruction).drop_front(instruction.opcode == OpLoopMerge ? 2 : 0));
        break;
      default: translate_instruction(reader_, instruction);
      }
    }
    fail(errc::build, "block %{} does not end in a branch or a return", label_);
  }

  bool terminate(const Instruction& instruction) {
    switch (instruction.opcode) {
    case OpBranch: branch({reader_, instruction}, 0); return true;
    case OpBranchConditional: branch_on_condition({reader_, instruction}); return true;
    case OpSwitch: branch_on_selector({reader_, instruction}); return true;
    case OpUnreachable: builder_.CreateUnreachable(); return true;
    case OpReturn:
      Operation(reader_, instruction).require(result_type_->isVoidTy(), "it lacks a value");
      returns_.emplace_back(builder_.GetInsertBlock(), nullptr);
      return true;
    case OpReturnValue:
      returns_.emplace_back(builder_.GetInsertBlock(),
                            Operation(reader_, instruction).value(0, result_type_));
      return true;
    default: return false;
    }
  }

  /// Records an edge from the current block to the label at operand `index`.
  llvm::BasicBlock* reach(const Operation& op, std::size_t index) {
    const Instruction* label = &reader_.module.definition(op.word(index));
    op.require(label->opcode == OpLabel && label > &code_.front() && label <= &code_.back(),
               "its target is not a later block of its function");
    const std::size_t position = label - code_.data();
    Block& block = blocks_[position];
    if (block.start == nullptr) {
      block.start = create_block(builder_);
      pending_.push(position);
    }
    block.incoming.push_back({label_, builder_.GetInsertBlock()});
    if (block.loop != nullptr) loop_ = block.loop;
    return block.start;
  }

  void mark_loop(llvm::Instruction* branch) {
    if (loop_ != nullptr) branch->setMetadata(llvm::LLVMContext::MD_loop, std::exchange(loop_, {}));
  }

  void branch(const Operation& op, std::size_t target) {
    mark_loop(builder_.CreateBr(reach(op, target)));
  }

  void branch_on_condition(const Operation& op) {
    Value* condition = op.value(0, builder_.getInt1Ty());
    if (const auto known = op.known(0)) return branch(op, *known != 0 ? 1 : 2);
    llvm::BasicBlock* on_true = reach(op, 1);
    mark_loop(builder_.CreateCondBr(condition, on_true, reach(op, 2)));
  }

  void branch_on_selector(const Operation& op) {
    Value* selector = op.integer(0);
    const unsigned bits = selector->getType()->getIntegerBitWidth();
    const std::size_t literal_words = llvm::divideCeil(bits, 32);
    llvm::SmallVector<std::pair<llvm::ConstantInt*, std::size_t>> cases;
    for (std::size_t index = 2; index < op.size(); index += literal_words + 1) {
      reader_.spend();
      const llvm::APInt literal = literal_bits(op.instruction.operands.subspan(index), bits);
      cases.emplace_back(builder_.getInt(literal), index + literal_words);
    }
    if (op.known(0)) {
      const auto* taken = llvm::find_if(cases, [&](auto& each) { return each.first == selector; });
      return branch(op, taken != cases.end() ? taken->second : 1);
    }
    llvm::SwitchInst* branch = builder_.CreateSwitch(selector, reach(op, 1), cases.size());
    for (const auto& [literal, target] : cases) branch->addCase(literal, reach(op, target));
    mark_loop(branch);
  }

  void begin_phi(const Operation& op, std::size_t block) {
    op.require(block != 0, "it is in the first block");
    op.require(!op.type->isVoidTy() && reader_.types.elements(op.type) <= limits::value_elements,
               "its type is void or too large");
    builder_.clearFastMathFlags();
    llvm::PHINode* node = builder_.CreatePHI(op.type, op.size() / 2);
    reader_.define(op.instruction.result, node);
    phis_.push_back({&op.instruction, node, block});
  }

  void complete(const Phi& phi) {
    const Operation op(reader_, *phi.instruction);
    llvm::SmallDenseMap<std::uint64_t, std::size_t, 4> operand_of_label;
    for (std::size_t index = 0; index < op.size(); index += 2) {
      reader_.spend();
      operand_of_label[op.word(index + 1)] = index;
    }
    for (const Edge& edge : blocks_[phi.block].incoming) {
      reader_.spend();
      const auto found = operand_of_label.find(edge.label);
      op.require(found != operand_of_label.end(), "it has no value for one of its predecessors");
      phi.node->addIncoming(op.like_result(found->second), edge.end);
    }
  }

  Value* join_returns() {
    if (returns_.size() == 1) {
      builder_.SetInsertPoint(returns_.front().first);
      return returns_.front().second;
    }
    llvm::BasicBlock* after = create_block(builder_);
    for (const auto& [block, value] : returns_) llvm::BranchInst::Create(after, block);
    builder_.SetInsertPoint(after);
    if (result_type_->isVoidTy()) return nullptr;
    if (returns_.empty()) return llvm::PoisonValue::get(result_type_);
    builder_.clearFastMathFlags();
    llvm::PHINode* result = builder_.CreatePHI(result_type_, returns_.size());
    for (const auto& [block, value] : returns_) result->addIncoming(value, block);
    return result;
  }

  Reader& reader_;
  Builder& builder_;
  std::span<const Instruction> code_;
  Type* result_type_;

  Id label_ = 0;
  llvm::MDNode* loop_ = nullptr; ///< For the branch that is being built.
  /// By the position of their labels in `code_`.
  llvm::DenseMap<std::size_t, Block> blocks_;
  /// Reached but not yet translated. Any order puts a block after those that dominate it.
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> pending_;
  std::vector<Phi> phis_;
  std::vector<std::pair<llvm::BasicBlock*, Value*>> returns_;
};

} // namespace

bool has_attribute(const spirv::Module& module, Id parameter,
                   spv::FunctionParameterAttribute attribute) {
  return llvm::any_of(module.decorations(parameter), [&](const spirv::Decoration& decoration) {
    return decoration.kind == spv::Decoration::FuncParamAttr &&
           llvm::is_contained(decoration.operands, static_cast<Word>(attribute));
  });
}

Value* inline_function(Reader& reader, const spirv::Function& function, Values arguments) {
  const Id id = function.definition.result;
  if (llvm::is_contained(reader.call_stack, id))
    fail(errc::build, "function '{}' is recursive, which kernels do not allow",
         function_name(reader.module, id));
  if (reader.call_stack.size() == limits::depth)
    fail(errc::build, "its calls are nested too deeply; the limit is {}", limits::depth);
  if (function.body.empty() || function.body.front().opcode != OpLabel)
    fail(errc::build, "function '{}' has no body", function_name(reader.module, id));

  for (const auto& [parameter, argument] : llvm::zip_equal(function.parameters, arguments))
    reader.define(parameter.result, argument);
  reader.call_stack.push_back(id);
  if (reader.debug != nullptr) reader.debug->enter(function);
  Value* result = Body(reader, function).translate();
  if (reader.debug != nullptr) reader.debug->leave();
  reader.call_stack.pop_back();
  return result;
}

Value* translate_call(const Operation& op) {
  Reader& reader = op.reader;
  const spirv::Function& callee = reader.module.function(op.word(0));
  const Operation call = op.drop_front(1);
  // DPC++ links in a stand-in for devices without assertions, which lets the kernel go on.
  if (const std::string name = function_name(reader.module, op.word(0));
      callee.body.empty() || name == "__devicelib_assert_fail")
    return translate_import(call, name);
  op.require(call.size() == callee.parameters.size(), "it has the wrong number of arguments");

  // Compilers wrap a kernel in a function that only passes on its arguments, which need no copy.
  const bool forwards = reader.call_stack.size() == 1 &&
                        reader.module.function(reader.call_stack.front()).body.size() == 3;
  llvm::SmallVector<Value*> arguments;
  for (const auto& [index, parameter] : llvm::enumerate(callee.parameters)) {
    reader.spend();
    Value* argument = call.value(index, reader.types[parameter.type]);
    if (has_attribute(reader.module, parameter.result, spv::FunctionParameterAttribute::ByVal) &&
        !(forwards && llvm::isa<llvm::Argument>(argument) && argument->use_empty())) {
      Type* type = reader.types.pointee(parameter.type);
      Value* copy = reader.allocate_private(type, parameter.result);
      op.builder.CreateMemCpy(copy, reader.alignment(type, parameter.result), argument, {},
                              reader.types.size(type));
      argument = cast_pointer(op.builder, copy, argument->getType()->getPointerAddressSpace());
    }
    arguments.push_back(argument);
  }
  return inline_function(reader, callee, arguments);
}

} // namespace specfold::spirv_to_llvm
