#include "frontend/opencl_c/released.hpp"

#include "frontend/ir/input.hpp"
#include "frontend/ir/trial.hpp"
#include "frontend/opencl_c/language.hpp"
#include "llvm_to_spirv/emit.hpp"
#include "llvm_to_spirv/ir.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/StandardInstrumentations.h>
#include <llvm/Support/CommandLine.h>

#include <sys/mman.h>

#include <cstring>

namespace specfold::frontend {
namespace {

/// Instructions' names are in the SPIR-V, and the optimizer numbers new ones on from clang's.
void restore_name_counter(llvm::Function& function) {
  const llvm::MDNode* counter = function.getMetadata(embedded_clang::name_counter_metadata);
  if (counter == nullptr) return;
  unsigned next = 0;
  llvm::cast<llvm::MDString>(counter->getOperand(0))->getString().getAsInteger(10, next);
  function.setMetadata(embedded_clang::name_counter_metadata, nullptr);

  const auto add_block = [&] {
    return llvm::BasicBlock::Create(function.getContext(), "specfold.probe", &function);
  };
  llvm::BasicBlock* first = add_block();
  for (unsigned number = 1; number < next; ++number) add_block()->eraseFromParent();
  first->eraseFromParent();
}

llvm::OptimizationLevel released_level(std::span<const std::string> arguments) {
  using Level = llvm::OptimizationLevel;
  for (const std::string& argument : llvm::reverse(arguments))
    for (const auto& [flag, level] : {std::pair("-O0", Level::O0),
                                      {"-O1", Level::O1},
                                      {"-O2", Level::O2},
                                      {"-O3", Level::O3},
                                      {"-Os", Level::Os}})
      if (argument == flag) return level;
  return Level::O2;
}

/// Sets options that hold for all of LLVM, so it is for a forked child only.
void optimize_as_clang(llvm::Module& module, llvm::OptimizationLevel level) {
  for (const auto& [name, value] : {std::pair("disable-vector-combine", "1"),
                                    {"replexitval", "never"},
                                    {"unroll-allow-remainder", "0"}})
    llvm::cl::getRegisteredOptions()[name]->addOccurrence(0, name, value);

  llvm::PipelineTuningOptions tuning;
  tuning.LoopUnrolling = tuning.LoopInterleaving = level.getSpeedupLevel() > 1;
  tuning.LoopVectorization = tuning.SLPVectorization = false;
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graphs;
  llvm::ModuleAnalysisManager modules;
  llvm::PassInstrumentationCallbacks callbacks;
  llvm::OptNoneInstrumentation skip_optnone(false);
  skip_optnone.registerCallbacks(callbacks);
  llvm::PassBuilder builder(nullptr, tuning, std::nullopt, &callbacks);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graphs);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graphs, modules);
  builder.buildPerModuleDefaultPipeline(level).run(module, modules);
}

spirv::Module emit_as_released(std::string_view bitcode, std::string_view name,
                               llvm::OptimizationLevel level) {
  std::string optimized;
  with_module(as_bytes(bitcode), name, Origin::own_compiler, [&](llvm::Module& module) {
    for (llvm::Function& function : module) restore_name_counter(function);
    optimize_as_clang(module, level);
    llvm::raw_string_ostream stream(optimized);
    llvm::WriteBitcodeToFile(module, stream, /*ShouldPreserveUseListOrder=*/true);
  });
  spirv::Module emitted;
  with_module(as_bytes(optimized), name, Origin::own_compiler, [&](llvm::Module& module) {
    for (llvm::Function& function : module)
      if (!function.isDeclaration())
        function.setLinkage(llvm_to_spirv::is_kernel(function) ||
                                    function.getName().starts_with("__specfold_constant_")
                                ? llvm::GlobalValue::ExternalLinkage
                                : llvm::GlobalValue::InternalLinkage);
    emitted = llvm_to_spirv::emit_spirv(module).module;
  });
  return emitted;
}

/// Shared with the child. Only what is written takes memory.
struct ChildResult {
  std::size_t size;
  std::array<std::byte, std::size_t{512} << 20> bytes;
};

} // namespace

spirv::Module compile_as_released(const SourceJob& job) {
  ClangOptions options = parse_options(job.options, Quotes::kept);
  options.include_folders.insert(options.include_folders.begin(), job.files.folder());
  const auto output = std::make_shared<ClangOutput>();
  run_on_compiler_thread(job.name, [output, options, job = job]() mutable {
    *output = run_embedded_clang(job, released_arguments(options.arguments),
                                 options.include_folders, /*as_released=*/true);
  });

  void* shared = mmap(nullptr, sizeof(ChildResult), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (shared == MAP_FAILED) throw std::bad_alloc();
  const auto unmap = [](ChildResult* result) { munmap(result, sizeof(ChildResult)); };
  const std::unique_ptr<ChildResult, decltype(unmap)> result(static_cast<ChildResult*>(shared));
  const auto emit = [&] {
    const spirv::Module module =
        emit_as_released(output->bitcode, job.name, released_level(options.arguments));
    result->size = std::min(module.words().size_bytes(), result->bytes.size());
    std::memcpy(result->bytes.data(), module.words().data(), result->size);
  };
  run_trial(emit, std::size_t{8} << 30, "the optimizer failed");
  return spirv::Module::parse(std::span(result->bytes).first(result->size));
}

} // namespace specfold::frontend
