#include "specfold/post_link.hpp"

#include "frontend/sycl/bitcode.hpp"
#include "frontend/sycl/constant_reads.hpp"
#include "frontend/sycl/describe.hpp"
#include "frontend/sycl/input.hpp"
#include "frontend/sycl/lower_constants.hpp"
#include "llvm_host/passes.hpp"
#include "llvm_to_spirv/emit.hpp"
#include "llvm_to_spirv/ir.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

#include <llvm/ADT/StringSet.h>

namespace specfold::frontend {
namespace {

Bytes to_bytes(std::span<const std::byte> bytes) { return {bytes.begin(), bytes.end()}; }

Bytes write_code(llvm::Module& module, PostLinkOptions::Format format) {
  if (format == PostLinkOptions::Format::text)
    return to_bytes(as_bytes(llvm_host::to_text(module)));
  if (format == PostLinkOptions::Format::spirv) {
    const llvm_to_spirv::Emitted emitted = llvm_to_spirv::emit_spirv(module);
    for (const llvm_to_spirv::Refusal& refusal : emitted.refused)
      fail(errc::feature_not_supported, "'{}': {}", refusal.entry_point, refusal.reason);
    return to_bytes(std::as_bytes(emitted.module.words()));
  }
  return write_bitcode(module);
}

class PostLinker {
public:
  PostLinker(const llvm::Module& module, const PostLinkOptions& options, PostLinkResult& result)
      : splitter_(module), options_(options), result_(result) {}

  void add_images(const EntryPoints& entry_points) {
    Part part = splitter_.extract(entry_points);
    const bool reads_constants = !find_constant_reads(*part.module).empty();
    check_image_scope(*part.module);
    if (options_.constants != PostLinkOptions::Constants::keep)
      lower_constants(*part.module, options_.constants == PostLinkOptions::Constants::native
                                        ? Lowering::native
                                        : Lowering::emulation);
    finish(part, false);

    if (!options_.default_images || !reads_constants) return;
    part = splitter_.extract(entry_points);
    lower_constants(*part.module, Lowering::defaults);
    finish(part, true);
  }

private:
  void finish(Part& part, bool has_defaults) {
    remove_newer_hints(*part.module);
    remove_unused_globals(*part.module);
    check_undefined_functions(*part.module);
    PostLinkImage& image = result_.images.emplace_back();
    for (const llvm::Function* entry : part.entry_points)
      image.entry_points.push_back(entry->getName().str());
    image.properties = to_text(describe(part, options_, has_defaults));
    image.code = write_code(*part.module, options_.format);
  }

  /// Each image would have its own copy, and the kernels would not see each other's writes.
  void check_image_scope(const llvm::Module& module) {
    for (const llvm::GlobalVariable& variable : module.globals())
      if (options_.device_globals && llvm_to_spirv::has_image_scope(variable) &&
          variable.isConstantUsed() && !scoped_variables_.insert(variable.getName()).second)
        fail(errc::invalid,
             "the device_global '{}' has device_image_scope but is used by two images",
             variable.getName().str());
  }

  void check_undefined_functions(const llvm::Module& module) {
    for (const llvm::Function& function : module) {
      if (!function.isDeclaration() || !undefined_.insert(function.getName()).second) continue;
      if (function.getName().starts_with("__devicelib_") ||
          (is_undefined_user_function(function) && !options_.image_dependencies))
        result_.warnings.push_back(
            fmt::format("the function '{}' is called but not defined", function.getName().str()));
    }
  }

  Splitter splitter_;
  const PostLinkOptions& options_;
  PostLinkResult& result_;
  llvm::StringSet<> scoped_variables_;
  llvm::StringSet<> undefined_;
};

} // namespace
} // namespace specfold::frontend

namespace specfold {

PostLinkResult post_link(std::span<const std::byte> module, std::string_view name,
                         const PostLinkOptions& options) {
  PostLinkResult result{options.format};
  using namespace frontend;
  with_sycl_module(module, name, [&](llvm::Module& input) {
    link_device_library(input, options.device_library_folder);
    PostLinker linker(input, options, result);
    for (const EntryPoints& group : group_entry_points(input, options)) linker.add_images(group);
  });
  return result;
}

} // namespace specfold
