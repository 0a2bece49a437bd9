#include "frontend/ir/input.hpp"

#include "frontend/ir/trial.hpp"
#include "llvm_host/guard.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

#include <llvm/AsmParser/LLParser.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/SourceMgr.h>

namespace specfold::frontend {
namespace {

/// For text that gives no layout, where LLVM would assume one that aligns `i64` to four bytes.
constexpr const char* spir64_layout =
    "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1";

std::optional<std::string> default_layout(llvm::StringRef /*triple*/, llvm::StringRef given) {
  return given.empty() ? std::optional<std::string>(spir64_layout) : std::nullopt;
}

std::unique_ptr<llvm::Module> parse_text(const IrSource& source, llvm::LLVMContext& context) {
  llvm::SourceMgr sources;
  sources.setDiagHandler([](const llvm::SMDiagnostic&, void*) {}); // Or warnings are printed.
  const unsigned buffer =
      sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(source.contents), {});
  auto module = std::make_unique<llvm::Module>(source.name, context);
  llvm::SMDiagnostic error;
  if (llvm::LLParser(sources.getMemoryBuffer(buffer)->getBuffer(), sources, error, module.get(),
                     nullptr, context)
          .Run(/*UpgradeDebugInfo=*/false, default_layout))
    fail(errc::invalid, "{}:{}:{}: {}", source.name, error.getLineNo(), error.getColumnNo() + 1,
         error.getMessage().str());
  return module;
}

void verify_input(llvm::Module& module, const IrSource& source) {
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  bool broken_debug_info = false;
  if (llvm::verifyModule(module, &stream, &broken_debug_info)) {
    const auto [problem, rest] = llvm::StringRef(problems).split('\n');
    const llvm::StringRef subject = rest.split('\n').first.trim().take_front(200);
    fail(errc::invalid, "{}: {} {}", source.locate(subject), problem.str(), subject.str());
  }
  if (broken_debug_info) llvm::StripDebugInfo(module);
}

std::unique_ptr<llvm::Module> read_module(const IrSource& source, llvm::LLVMContext& context) {
  auto module = is_bitcode(as_bytes(source.contents)) ? parse_bitcode(source, context)
                                                      : parse_text(source, context);
  verify_input(*module, source);
  for (const llvm::GlobalValue& global : module->global_values())
    if (llvm::isa<llvm::GlobalAlias, llvm::GlobalIFunc>(global))
      fail(errc::feature_not_supported, "'{}' needs aliases, which specfold does not support",
           global.getName().str());
  return module;
}

/// LLVM's reader trusts its input, and crashes on some damaged bitcode.
void try_reading(const IrSource& source) {
  const auto read = [&](llvm::LLVMContext& context) {
    verify_input(*parse_bitcode(source, context), source);
  };
  run_trial([&] { llvm_host::with_context(errc::invalid, read); },
            (std::size_t{1} << 30) + (source.contents.size() * 256), "the bitcode is damaged");
}

} // namespace

std::string IrSource::locate(std::string_view fragment, std::string_view anchor) const {
  const std::size_t at = contents.find(fragment, contents.find(anchor));
  if (is_bitcode(as_bytes(contents)) || fragment.empty() || at == std::string_view::npos)
    return std::string(name);
  return fmt::format("{}:{}", name, llvm::StringRef(contents).take_front(at).count('\n') + 1);
}

std::unique_ptr<llvm::Module> parse_bitcode(const IrSource& source, llvm::LLVMContext& context) {
  auto module = llvm::parseBitcodeFile({source.contents, source.name}, context);
  if (!module) fail(errc::invalid, "{}: {}", source.name, llvm::toString(module.takeError()));
  return std::move(*module);
}

bool is_bitcode(std::span<const std::byte> bytes) {
  return as_text(bytes).starts_with("BC\xC0\xDE") || as_text(bytes).starts_with("\xDE\xC0\x17\x0B");
}

void with_module(std::span<const std::byte> bytes, std::string_view name, Origin origin,
                 const std::function<void(llvm::Module&)>& work) {
  const IrSource source{name, as_text(bytes)};
  if (bytes.empty()) fail(errc::invalid, "{}:1: the file is empty", name);
  try {
    if (origin == Origin::outside && is_bitcode(bytes)) try_reading(source);
    llvm_host::with_context(
        errc::invalid, [&](llvm::LLVMContext& context) { work(*read_module(source, context)); });
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with(std::string(name) + ':')) throw;
    fail(error.code(), "{}: {}", name, error.what());
  }
}

} // namespace specfold::frontend
