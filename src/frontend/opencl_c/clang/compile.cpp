#include "frontend/opencl_c/clang/constant_divisions.hpp"
#include "frontend/opencl_c/clang/file_system.hpp"
#include "frontend/opencl_c/clang/guard.hpp"
#include "frontend/opencl_c/clang/interface.hpp"
#include "frontend/opencl_c/clang/source_limits.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclGroup.h>
#include <clang/AST/GlobalDecl.h>
#include <clang/Basic/Builtins.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Parse/ParseAST.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>

namespace specfold::embedded_clang {
namespace {

/// Stops taking warnings when it is long.
class BuildLog final : public clang::TextDiagnosticPrinter {
public:
  BuildLog(llvm::raw_ostream& stream, clang::DiagnosticOptions& options)
      : TextDiagnosticPrinter(stream, options), stream_(stream) {}

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic& diagnostic) override {
    if (level >= clang::DiagnosticsEngine::Error || stream_.tell() < max_size)
      TextDiagnosticPrinter::HandleDiagnostic(level, diagnostic);
  }

private:
  static constexpr std::size_t max_size = 1 << 20;

  llvm::raw_ostream& stream_;
};

/// By C99, a function that is only ever declared `inline` is defined elsewhere. No OpenCL program
/// does that, and drivers get by because they inline it. Here it becomes a private function.
class InlineDefinitions final : public clang::ASTConsumer {
public:
  bool HandleTopLevelDecl(clang::DeclGroupRef group) override {
    for (clang::Decl* declaration : group) {
      auto* function = llvm::dyn_cast<clang::FunctionDecl>(declaration);
      if (function == nullptr || !function->doesThisDeclarationHaveABody() || !is_lent(*function))
        continue;
      // Clang emits a weak function's body at any level of optimization, if it is used.
      function->addAttr(clang::WeakAttr::CreateImplicit(function->getASTContext()));
      functions_.push_back(function);
    }
    return true;
  }

  void make_private(clang::CodeGenerator& generator) const {
    for (const clang::FunctionDecl* function : functions_)
      if (llvm::Function* code =
              generator.GetModule()->getFunction(generator.GetMangledName(function));
          code != nullptr && !code->isDeclaration() && is_lent(*function))
        code->setLinkage(llvm::GlobalValue::InternalLinkage);
  }

private:
  static bool is_lent(const clang::FunctionDecl& function) {
    return function.isInlined() && !function.isTemplated() &&
           !function.hasAttr<clang::DeviceKernelAttr>() &&
           function.getASTContext().GetGVALinkageForFunction(&function) ==
               clang::GVA_AvailableExternally;
  }

  std::vector<const clang::FunctionDecl*> functions_;
};

/// The counter is private, but shows in the name that a second value of one name is given.
void record_name_counter(llvm::Function& function) {
  llvm::LLVMContext& context = function.getContext();
  constexpr llvm::StringLiteral name = "specfold.probe";
  llvm::BasicBlock* first = llvm::BasicBlock::Create(context, name, &function);
  llvm::BasicBlock* second = llvm::BasicBlock::Create(context, name, &function);
  function.setMetadata(
      name_counter_metadata,
      llvm::MDNode::get(context,
                        llvm::MDString::get(context, second->getName().substr(name.size()))));
  first->eraseFromParent();
  second->eraseFromParent();
}

void write_bitcode(llvm::Module& module, const Request& request, Response& response) {
  if (request.as_released)
    for (llvm::Function& function : module)
      if (!function.isDeclaration()) record_name_counter(function);
  llvm::SmallVector<char, 0> buffer;
  llvm::BitcodeWriter writer(buffer);
  writer.writeModule(module, request.as_released);
  writer.writeStrtab();
  response.bitcode.assign(buffer.begin(), buffer.end());
}

bool read_arguments(clang::CompilerInstance& compiler, const Request& request,
                    clang::DiagnosticConsumer& log) {
  std::vector<const char*> arguments;
  arguments.reserve(request.arguments.size());
  for (const std::string& argument : request.arguments) arguments.push_back(argument.c_str());
  clang::DiagnosticOptions options;
  clang::DiagnosticsEngine diagnostics(clang::DiagnosticIDs::create(), options, &log,
                                       /*ShouldOwnClient=*/false);
  return clang::CompilerInvocation::CreateFromArgs(compiler.getInvocation(), arguments,
                                                   diagnostics);
}

/// This takes the steps of `CompilerInstance::ExecuteAction` itself. That prints, and moves deep
/// recursion to threads of its own, where no guard is.
void compile(const Request& request, Response& response) {
  llvm::LLVMContext context;
  llvm::raw_string_ostream stream(response.log);
  clang::CompilerInstance compiler;
  auto* log = new BuildLog(stream, compiler.getDiagnosticOpts());
  std::unique_ptr<clang::DiagnosticConsumer> owned_log(log);
  if (!read_arguments(compiler, request, *log)) return;
  compiler.setVirtualFileSystem(make_file_system(request));
  compiler.createDiagnostics(owned_log.release());
  compiler.createFileManager();
  compiler.createSourceManager();
  if (!compiler.createTarget() ||
      !compiler.InitializeSourceManager(compiler.getFrontendOpts().Inputs.front()))
    return;

  compiler.createPreprocessor(clang::TU_Complete);
  clang::Preprocessor& preprocessor = compiler.getPreprocessor();
  preprocessor.getBuiltinInfo().initializeBuiltins(preprocessor.getIdentifierTable(),
                                                   compiler.getLangOpts());
  enforce_source_limits(preprocessor);
  compiler.createASTContext();

  std::vector<std::unique_ptr<clang::ASTConsumer>> consumers;
  consumers.push_back(std::make_unique<InlineDefinitions>());
  if (!request.as_released) consumers.push_back(make_constant_division_guard());
  consumers.push_back(clang::CreateLLVMCodeGen(compiler, "source", context));
  const auto& inline_definitions = static_cast<InlineDefinitions&>(*consumers.front());
  auto& generator = static_cast<clang::CodeGenerator&>(*consumers.back());
  compiler.setASTConsumer(std::make_unique<clang::MultiplexConsumer>(std::move(consumers)));
  compiler.createSema(clang::TU_Complete, nullptr);

  log->BeginSourceFile(compiler.getLangOpts(), &preprocessor);
  clang::ParseAST(compiler.getSema());
  log->EndSourceFile();
  if (compiler.getDiagnostics().hasErrorOccurred() || generator.GetModule() == nullptr) return;
  inline_definitions.make_private(generator);
  write_bitcode(*generator.GetModule(), request, response);
}

} // namespace
} // namespace specfold::embedded_clang

void specfold_clang_compile(const specfold::embedded_clang::Request& request,
                            specfold::embedded_clang::Response& response) {
  using namespace specfold::embedded_clang;
  const std::optional<std::string> reason = run_guarded([&] { compile(request, response); });
  if (!reason) return;
  response.bitcode.clear();
  if (!reason->empty()) response.log += "fatal error: " + *reason + '\n';
}
