#pragma once

#include "specfold/reflection.hpp"
#include "spirv/module.hpp"

namespace specfold::image {

/// Code that becomes SPIR-V only when one of its kernels is needed. Safe to share between threads.
class DeferredModule {
public:
  virtual ~DeferredModule() = default;

  /// Throws, naming the kernel, when the code has no SPIR-V form.
  virtual const spirv::Module& get() const = 0;
  virtual std::span<const std::byte> source() const noexcept = 0;
};

/// A SPIR-V module and its table of constants. Whatever form it came in, each leaf of each constant
/// is one SpecId of `module`, and the kernels take no buffer of emulated constants.
struct Image {
  spirv::Module module;            ///< Empty when `deferred` is set, so read it through `code()`.
  std::vector<KernelInfo> kernels; ///< In the order of `module.entry_points()`.
  /// Constants of two images are the same one when their raw names are equal and not empty.
  std::vector<ConstantInfo> constants;
  bool was_emulated = false;
  std::shared_ptr<const DeferredModule> deferred{};

  /// Can be slow and can throw: call it only for a kernel that is needed.
  const spirv::Module& code() const { return deferred ? deferred->get() : module; }
  /// Equal for images of the same code, and always cheap.
  std::span<const std::byte> identity() const noexcept {
    return deferred ? deferred->source() : std::as_bytes(module.words());
  }
};

/// For a module that comes without a property file.
Image make_image(spirv::Module module);

} // namespace specfold::image
