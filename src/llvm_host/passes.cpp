#include "llvm_host/passes.hpp"

#include "llvm_host/undefined.hpp"
#include "support/fail.hpp"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>

namespace specfold::llvm_host {
namespace {

llvm::PipelineTuningOptions tuning() {
  llvm::PipelineTuningOptions options;
  options.LoopVectorization = false;
  options.LoopInterleaving = false;
  options.SLPVectorization = false;
  options.ForgetAllSCEVInLoopUnroll = true;
  return options;
}

struct UndefToZero : llvm::PassInfoMixin<UndefToZero> {
  static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager&) {
    return undef_to_zero(function) ? llvm::PreservedAnalyses::allInSet<llvm::CFGAnalyses>()
                                   : llvm::PreservedAnalyses::all();
  }
};

bool add_own_pass(llvm::StringRef name, llvm::FunctionPassManager& passes,
                  llvm::ArrayRef<llvm::PassBuilder::PipelineElement> /*nested*/) {
  if (name != "undef-to-zero") return false;
  passes.addPass(UndefToZero());
  return true;
}

} // namespace

struct Passes::Managers {
  explicit Managers(llvm::TargetMachine* machine) : builder(machine, tuning()) {
    // A kernel has no C library, so no pass may turn its code into a call to one.
    if (machine != nullptr) {
      library.emplace(machine->getTargetTriple());
      library->disableAllFunctions();
      functions.registerPass([&] { return llvm::TargetLibraryAnalysis(*library); });
    }
    builder.registerPipelineParsingCallback(add_own_pass);
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(call_graphs);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, call_graphs, modules);
  }

  llvm::PassBuilder builder;
  std::optional<llvm::TargetLibraryInfoImpl> library;
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graphs;
  llvm::ModuleAnalysisManager modules;
};

Passes::Passes(llvm::TargetMachine* machine) : managers_(std::make_unique<Managers>(machine)) {}

Passes::~Passes() = default;

void Passes::run(llvm::Module& module, std::string_view pipeline) {
  llvm::ModulePassManager passes;
  if (llvm::Error error = managers_->builder.parsePassPipeline(passes, pipeline))
    fail(errc::internal, "bad pass pipeline: {}", llvm::toString(std::move(error)));
  passes.run(module, managers_->modules);
  // The caller changes the IR between runs, behind the analyses' backs.
  managers_->modules.clear();
}

void verify(const llvm::Module& module, std::string_view stage) {
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  if (llvm::verifyModule(module, &stream))
    fail(errc::internal, "stage '{}' left invalid IR: {}", stage, problems.substr(0, 2000));
}

std::string to_text(const llvm::Module& module) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream, nullptr);
  return text;
}

void dump(StageLog& log, std::string_view stage, const llvm::Module& module) {
  if (log.enabled()) log.write(fmt::format("{}.ll", stage), to_text(module));
}

} // namespace specfold::llvm_host
