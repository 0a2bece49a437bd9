#pragma once

#include "support/stage_log.hpp"

#include <memory>
#include <string>
#include <string_view>

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace specfold::llvm_host {

/// Runs LLVM's passes, named as `opt -passes=` names them, and our own "undef-to-zero". The loop
/// and SLP vectorizers of the default pipelines are off.
class Passes {
public:
  /// Without a machine, passes know nothing of the target.
  explicit Passes(llvm::TargetMachine* machine = nullptr);
  ~Passes();

  void run(llvm::Module& module, std::string_view pipeline);

private:
  struct Managers;
  std::unique_ptr<Managers> managers_;
};

/// Throws `errc::internal` when `stage` has left invalid IR.
void verify(const llvm::Module& module, std::string_view stage);

std::string to_text(const llvm::Module& module);
void dump(StageLog& log, std::string_view stage, const llvm::Module& module);

} // namespace specfold::llvm_host
