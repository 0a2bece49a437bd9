#include "codegen/cpu/debugging.hpp"

#include "codegen/common/source_lines.hpp"
#include "codegen/cpu/control_flow.hpp"
#include "codegen/cpu/instructions.hpp"
#include "spirv/lines.hpp"
#include "spirv_to_llvm/marks.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Module.h>

namespace specfold::codegen::cpu {

using namespace llvm;
using spirv_to_llvm::Builtin;

namespace {

DILocalVariable* origin_in(const MDNode* mark) {
  return mark != nullptr && mark->getNumOperands() > 1 ? cast<DILocalVariable>(mark->getOperand(1))
                                                       : nullptr;
}

class SpillListener final : public DiagnosticHandler {
public:
  explicit SpillListener(Module& module)
      : module_(module), earlier_(module.getContext().getDiagnosticHandler()) {}

  bool isAnyRemarkEnabled() const override { return true; }
  bool isMissedOptRemarkEnabled(StringRef pass) const override { return pass == "regalloc"; }

  bool handleDiagnostics(const DiagnosticInfo& diagnostic) override {
    if (diagnostic.getKind() != DK_MachineOptimizationRemarkMissed)
      return earlier_->handleDiagnostics(diagnostic);
    const auto& missed = static_cast<const DiagnosticInfoOptimizationBase&>(diagnostic);
    if (missed.getRemarkName() != "LoopSpillReloadCopies" || !missed.isLocationAvailable())
      return true;
    // A loop's count takes in those of the loops inside it, which come first.
    for (const auto& argument : missed.getArgs())
      if (unsigned spills = 0; argument.Key == "NumSpills" && to_integer(argument.Val, spills) &&
                               spills >= 2 * most_ && spills >= worth_a_remark) {
        most_ = spills;
        remark(module_, missed.getLocation().getRelativePath(), missed.getLocation().getLine(),
               "spills " + Twine(spills) + " registers in the loop that starts here");
      }
    return true;
  }

private:
  static constexpr unsigned worth_a_remark = 8;

  Module& module_;
  std::unique_ptr<DiagnosticHandler> earlier_;
  unsigned most_ = 0;
};

} // namespace

bool shows_variables(const Request& request) {
  return spirv::detail_of(request.module) == Detail::variables &&
         spirv::checks_of(request.module) == Checks::none &&
         request.info.required_sub_group_size.value_or(1) == 1;
}

DebugFrame::DebugFrame(Function& function) {
  DISubprogram* kernel = find_subprogram(function);
  if (kernel == nullptr) return;
  Module& module = *function.getParent();
  const auto variables = find_all<AllocaInst>(function);
  IRBuilder<> builder(&function.getEntryBlock().front());
  frame_ = builder.CreateAlloca(builder.getInt8Ty(), nullptr, "frame");
  builder.SetInsertPointPastAllocas(&function);
  builder.SetCurrentDebugLocation({});

  std::uint64_t size = 0;
  const auto place = [&](const Variable& variable, std::uint64_t bytes, Align alignment) {
    const std::uint64_t offset = variables_.emplace_back(variable).offset =
        alignTo(size, alignment);
    size = offset + bytes;
    frame_->setAlignment(std::max(frame_->getAlign(), alignment));
    return builder.CreateConstGEP1_64(builder.getInt8Ty(), frame_, offset);
  };

  DILocation* everywhere = DILocation::get(module.getContext(), kernel->getLine(), 0, kernel);
  DIBuilder origins(module);
  constexpr unsigned id_bits = 64;
  DIType* triple = origins.createArrayType(
      3 * id_bits, 0, origins.createBasicType("size_t", id_bits, dwarf::DW_ATE_unsigned),
      origins.getOrCreateArray({origins.getOrCreateSubrange(0, 3)}));
  for (const auto& [name, builtin] : {std::pair("global_id", Builtin::global_id),
                                      {"local_id", Builtin::local_id},
                                      {"group_id", Builtin::group_id}}) {
    DILocalVariable* origin =
        origins.createAutoVariable(kernel, name, kernel->getFile(), 0, triple);
    Value* ids = place({origin, everywhere, 0, false}, 3 * id_bits / 8, Align(8));
    for (unsigned dimension = 0; dimension < 3; ++dimension)
      builder.CreateStore(
          call_builtin(builder, builtin, builder.getInt64Ty(), builder.getInt32(dimension)),
          builder.CreateConstGEP1_64(builder.getInt64Ty(), ids, dimension));
  }
  for (GlobalVariable& global : module.globals())
    if (DILocalVariable* origin = origin_in(global.getMetadata(spirv_to_llvm::variable_mark)))
      builder.CreateStore(&global, place({origin, everywhere, 0, true}, 8, Align(8)));
  for (AllocaInst* memory : variables) {
    if (DILocalVariable* origin = origin_in(memory->getMetadata(spirv_to_llvm::variable_mark)))
      replace(*memory,
              place({origin, memory->getDebugLoc(), 0, false},
                    *memory->getAllocationSize(module.getDataLayout()), memory->getAlign()));
  }
  frame_->setAllocatedType(ArrayType::get(builder.getInt8Ty(), size));
}

void DebugFrame::track(Function& function) {
  if (frame_ == nullptr) return;
  IRBuilder<> builder(frame_->getNextNode());
  pointer_ = new_temporary(builder, builder.getPtrTy());
  builder.SetInsertPointPastAllocas(&function);
  builder.SetCurrentDebugLocation({});
  builder.CreateStore(frame_, pointer_);
  for (CallInst* barrier : find_calls(function, Builtin::barrier))
    new StoreInst(frame_, pointer_, std::next(barrier->getIterator()));
}

void DebugFrame::describe(Function& entry) const {
  entry.addFnAttr(Attribute::NoInline);
  entry.addFnAttr(Attribute::OptimizeNone);
  DIBuilder origins(*entry.getParent());
  for (const auto& [origin, location, offset, is_address] : variables_) {
    SmallVector<std::uint64_t> path{dwarf::DW_OP_deref, dwarf::DW_OP_plus_uconst, offset};
    if (is_address) path.push_back(dwarf::DW_OP_deref);
    origins.insertDeclare(pointer_, origin, origins.createExpression(path), location,
                          entry.getEntryBlock().getTerminator()->getIterator());
  }
}

void remark_on_spills(Module& module) {
  module.getContext().setDiagnosticHandler(std::make_unique<SpillListener>(module));
}

} // namespace specfold::codegen::cpu
