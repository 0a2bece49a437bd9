#include "backends/cpu/loader.hpp"

#include "backends/cpu/announce.hpp"
#include "codegen/cpu/compile.hpp"
#include "llvm_host/guard.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

#include <llvm/ExecutionEngine/JITLink/JITLink.h>
#include <llvm/Support/Process.h>

namespace specfold::backend::cpu {
namespace {

namespace jitlink = llvm::jitlink;
namespace orc = llvm::orc;
using Allocation = jitlink::JITLinkMemoryManager::FinalizedAlloc;

struct Linked {
  Linked() = default;
  Linked(const Linked&) = delete;
  Linked& operator=(const Linked&) = delete;
  ~Linked() {
    announcement.reset();
    if (allocation) memory.deallocate(std::move(allocation), llvm::consumeError);
  }

  jitlink::InProcessMemoryManager memory{llvm::sys::Process::getPageSizeEstimate()};
  Allocation allocation;
  void* address = nullptr;
  std::string error;
  SectionAddresses sections; ///< Only of an object that has lines.
  std::shared_ptr<void> announcement;
};

/// JITLink alone, without an ORC session: one object needs no symbol tables, and every step runs
/// on the calling thread.
class Linker final : public jitlink::JITLinkContext {
public:
  Linker(Linked& result, std::string_view symbol)
      : JITLinkContext(nullptr), result_(result), symbol_(symbol) {}

  jitlink::JITLinkMemoryManager& getMemoryManager() override { return result_.memory; }

  void lookup(const LookupMap& names,
              std::unique_ptr<jitlink::JITLinkAsyncLookupContinuation> next) override {
    jitlink::AsyncLookupResult found;
    for (const auto& [name, flags] : names) {
      void* function = codegen::cpu::find_support_function(*name);
      if (function == nullptr)
        return next->run(llvm::createStringError("it calls the unknown function " + *name));
      found[name] = {orc::ExecutorAddr::fromPtr(function), llvm::JITSymbolFlags::Exported};
    }
    next->run(std::move(found));
  }

  llvm::Error notifyResolved(jitlink::LinkGraph& graph) override {
    for (const jitlink::Symbol* symbol : graph.defined_symbols())
      if (symbol->hasName() && *symbol->getName() == symbol_)
        result_.address = symbol->getAddress().toPtr<void*>();
    if (result_.address == nullptr) return llvm::createStringError("it lacks " + symbol_);
    if (graph.findSectionByName(".debug_line") != nullptr)
      for (const jitlink::Section& section : graph.sections())
        result_.sections[section.getName().str()] =
            jitlink::SectionRange(section).getStart().getValue();
    return llvm::Error::success();
  }

  void notifyFinalized(Allocation allocation) override {
    result_.allocation = std::move(allocation);
  }

  void notifyFailed(llvm::Error error) override { result_.error = toString(std::move(error)); }

private:
  Linked& result_;
  llvm::StringRef symbol_;
};

} // namespace

std::shared_ptr<void> load_object(std::span<const std::byte> object, std::string_view symbol,
                                  std::string_view name) {
  const auto linked = std::make_shared<Linked>();
  // The ELF reader needs its input aligned.
  const Bytes aligned(object.begin(), object.end());
  llvm_host::with_context(errc::build, [&](llvm::LLVMContext&) {
    // The names that `lookup` is given outlive the graph.
    const auto names = std::make_shared<orc::SymbolStringPool>();
    auto graph = jitlink::createLinkGraphFromObject({as_text(aligned), "kernel"}, names);
    if (graph)
      jitlink::link(std::move(*graph), std::make_unique<Linker>(*linked, symbol));
    else
      linked->error = toString(graph.takeError());
    if (linked->allocation && !linked->sections.empty())
      linked->announcement = announce(aligned, linked->sections, name);
  });
  if (!linked->allocation) fail(errc::build, "cannot load the compiled code: {}", linked->error);
  return {linked, linked->address};
}

} // namespace specfold::backend::cpu
