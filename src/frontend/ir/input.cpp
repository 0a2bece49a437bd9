#include "frontend/ir/input.hpp"

#include "frontend/ir/load.hpp"
#include "frontend/ir/trial.hpp"
#include "frontend/sycl/constant_reads.hpp"
#include "llvm_host/guard.hpp"
#include "llvm_to_spirv/ir.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

#include <llvm/AsmParser/LLParser.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/SourceMgr.h>

#include <set>

namespace specfold::frontend {
namespace {

/// For text that gives no layout, where LLVM would assume one that aligns `i64` to four bytes.
constexpr const char* spir64_layout =
    "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1";

std::optional<std::string> default_layout(llvm::StringRef /*triple*/, llvm::StringRef given) {
  return given.empty() ? std::optional<std::string>(spir64_layout) : std::nullopt;
}

struct Source {
  std::string_view name;
  llvm::StringRef contents;

  /// The name, and the line if the source is text that has `fragment` at or after `anchor`.
  std::string locate(llvm::StringRef fragment, llvm::StringRef anchor = "") const {
    const std::size_t at = contents.find(fragment, contents.find(anchor));
    if (is_bitcode(as_bytes(contents)) || fragment.empty() || at == llvm::StringRef::npos)
      return std::string(name);
    return fmt::format("{}:{}", name, contents.take_front(at).count('\n') + 1);
  }
};

std::unique_ptr<llvm::Module> parse_bitcode(const Source& source, llvm::LLVMContext& context) {
  auto module = llvm::parseBitcodeFile({source.contents, source.name}, context);
  if (!module) fail(errc::invalid, "{}: {}", source.name, llvm::toString(module.takeError()));
  return std::move(*module);
}

std::unique_ptr<llvm::Module> parse_text(const Source& source, llvm::LLVMContext& context) {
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

void verify_input(llvm::Module& module, const Source& source) {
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

/// What DPC++'s tool has passes for, and what would be wrong without them.
const char* missing_feature(const llvm::GlobalValue& global) {
  if (llvm::isa<llvm::GlobalAlias, llvm::GlobalIFunc>(global)) return "aliases";
  const llvm::StringRef name = llvm_to_spirv::MangledName(global.getName()).name;
  if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&global)) {
    if (name.ends_with("sanKernelMetadata")) return "a device sanitizer";
    if (variable->getSection() == "omp_offloading_entries") return "OpenMP offloading";
    return variable->hasAttribute("sycl-host-pipe") ? "host pipes" : nullptr;
  }
  const auto& function = llvm::cast<llvm::Function>(global);
  if (function.hasMetadata("sycl_explicit_simd") || name.starts_with("__esimd_")) return "ESIMD";
  if (name.contains("__builtin_invoke_simd")) return "invoke_simd";
  if (function.hasFnAttribute("calls-indirectly")) return "virtual functions";
  if (function.hasMetadata("sycl_joint_matrix") ||
      function.hasFnAttribute("sycl-joint-matrix-type"))
    return "joint_matrix";
  if (name == "__sycl_getScalarSpecConstantValue" || name == "__sycl_getCompositeSpecConstantValue")
    return "the specialization constants from before SYCL 2020";
  return nullptr;
}

void check_constant_reads(llvm::Module& module, const Source& source) {
  const llvm::CallInst* current = nullptr;
  try {
    for (llvm::CallInst* call : find_constant_reads(module)) {
      current = call;
      const ConstantRead read = parse_constant_read(*call);
      flatten(*read.type, *read.default_value, 0, module.getDataLayout());
    }
  } catch (const Error& error) {
    if (current == nullptr) throw;
    const std::string function = current->getFunction()->getName().str();
    fail(error.code(), "{}: in '{}': {}",
         source.locate(current->getCalledOperand()->getName(), '@' + function + '('), function,
         error.what());
  }
}

std::unique_ptr<llvm::Module> read_module(const Source& source, llvm::LLVMContext& context) {
  auto module = is_bitcode(as_bytes(source.contents)) ? parse_bitcode(source, context)
                                                      : parse_text(source, context);
  verify_input(*module, source);
  for (const llvm::GlobalValue& global : module->global_values())
    if (const char* feature = missing_feature(global))
      fail(errc::feature_not_supported, "'{}' needs {}, which specfold does not support",
           global.getName().str(), feature);
  check_constant_reads(*module, source);
  return module;
}

/// LLVM's reader trusts its input, and crashes on some damaged bitcode.
void try_reading(const Source& source) {
  const auto read = [&](llvm::LLVMContext& context) {
    verify_input(*parse_bitcode(source, context), source);
  };
  run_trial([&] { llvm_host::with_context(errc::invalid, read); },
            (std::size_t{1} << 30) + (source.contents.size() * 256), "the bitcode is damaged");
}

bool lacks_device_library(const llvm::Module& module) {
  return llvm::any_of(module, [](const llvm::Function& function) {
    return function.isDeclaration() && !function.use_empty() &&
           function.getName().starts_with("__devicelib_");
  });
}

} // namespace

bool is_bitcode(std::span<const std::byte> bytes) {
  return as_text(bytes).starts_with("BC\xC0\xDE") || as_text(bytes).starts_with("\xDE\xC0\x17\x0B");
}

void with_module(std::span<const std::byte> bytes, std::string_view name, Origin origin,
                 const std::function<void(llvm::Module&)>& work) {
  const Source source{name, as_text(bytes)};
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

void link_device_library(llvm::Module& module, const std::filesystem::path& folder) {
  if (folder.empty() || !lacks_device_library(module)) return;
  std::set<std::filesystem::path> libraries;
  std::error_code ignored; // What stays undefined is reported by name.
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored))
    if (const std::filesystem::path& path = entry.path();
        path.filename().string().starts_with("libsycl-fallback-") && path.extension() == ".bc")
      libraries.insert(path);
  for (const std::filesystem::path& path : libraries) {
    const Bytes library = read_file(path);
    llvm::Linker::linkModules(module,
                              parse_bitcode({path.native(), as_text(library)}, module.getContext()),
                              llvm::Linker::LinkOnlyNeeded);
    if (!lacks_device_library(module)) return;
  }
}

} // namespace specfold::frontend
