#pragma once

#include "specfold/kernel.hpp"
#include "specfold/source.hpp"
#include "specfold/value.hpp"

#include <cstring>
#include <filesystem>

namespace specfold {

namespace program {
class Program;
struct BundleAccess;
struct ConstantValues;
} // namespace program

namespace runtime {
struct BuiltProgram;
} // namespace runtime

/// Names a constant by its SpecId, by the name its author wrote, or by its raw name.
using ConstantKey = std::variant<std::int64_t, std::string>;

/// Whether a first launch may run a draft, and what becomes of a kernel that keeps its device busy.
/// All code gives the same results.
enum class Variants : std::uint8_t {
  automatic, ///< As `SPECFOLD_VARIANTS` says; by default, the fastest is found and kept.
  off,
  each, ///< For tests: every launch compiles and runs the next variant.
};

struct BuildOptions {
  /// Work-items side by side on the CPU: 0 lets the compiler choose, 1 is the one-lane mode.
  unsigned vector_width = 0;
  /// Scalar parameters, by name or position, whose values are compiled in at each launch.
  std::vector<std::variant<std::int64_t, std::string>> folded_parameters{};
  /// Throws `errc::build` with the log unless every kernel can run. Without it, a kernel that
  /// cannot run fails when it is launched, and spoils no other.
  bool check = false;
  /// Lets a local size not divide the global size, so that the last groups are smaller. Needs a
  /// device with `has_non_uniform_groups`.
  bool non_uniform_groups = false;
  Variants variants = Variants::automatic;
  /// Faults that fail a launch with `errc::kernel`, beside those that `SPECFOLD_CHECK` names.
  /// `all` is all that the device can find.
  Checks checks = Checks::none;
  /// The caller acts as a SYCL runtime, and points each `device_global` without
  /// `device_image_scope` at its storage. Otherwise kernels that use one are refused.
  bool sets_device_globals = false;
  /// As `check`, but only for one kernel that uses each name which the program leaves undefined.
  /// That finds what failed to link, at little cost however many kernels there are.
  bool check_imports = false;
};

/// Kernels for one device, with their constants frozen. Safe to share between threads.
class SPECFOLD_API ExecutableBundle {
public:
  const Device& device() const noexcept;
  const std::vector<KernelInfo>& kernels() const;
  bool has_kernel(std::string_view name) const;
  /// Throws `errc::invalid`, with the candidates, for an unknown or ambiguous name.
  Kernel get_kernel(std::string_view name) const;
  /// The compiler's and the linker's messages, then an error for each kernel that cannot run.
  /// The first call checks the kernels, unless `build` did.
  const std::string& log() const;
  /// The hints that a kernel's OpenCL C gives, which specfold ignores: "vec_type_hint(float4)".
  std::string hints(std::string_view kernel) const;
  /// What the writable program-scope variables take of the device's memory.
  std::size_t variable_bytes() const;
  /// The device's bytes of a writable program-scope variable, by its exported name or that of its
  /// `HostAccessINTEL`. Throws `errc::invalid` if there is none.
  Memory variable(std::string_view name) const;

  bool contains_specialization_constants() const;
  bool native_specialization_constant() const;
  bool has_specialization_constant(const ConstantKey& key) const;
  Bytes get_specialization_constant(const ConstantKey& key) const;

private:
  friend detail::Access;
  explicit ExecutableBundle(std::shared_ptr<runtime::BuiltProgram> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<runtime::BuiltProgram> impl_;
};

/// Device code and the values set so far. Copies share the code and have values of their own.
class SPECFOLD_API InputBundle {
public:
  const std::vector<KernelInfo>& kernels() const;
  const std::vector<ConstantInfo>& constants() const;
  /// Both throw `errc::invalid`, with the candidates, for an unknown or ambiguous name.
  const KernelInfo& kernel(std::string_view name) const;
  const ConstantInfo& constant(const ConstantKey& key) const;
  bool has_kernel(std::string_view name) const;
  /// What the compiler and the linker said.
  const std::string& log() const;

  bool contains_specialization_constants() const;
  /// True when there are constants and none came as an emulated one.
  bool native_specialization_constant() const;
  bool has_specialization_constant(const ConstantKey& key) const;

  /// The last value wins. The SpecId of a composite's leaf sets that leaf alone.
  void set_specialization_constant(const ConstantKey& key, const Value& value);
  /// The value set, or else the default.
  Bytes get_specialization_constant(const ConstantKey& key) const;

  template <class T> T get_specialization_constant(const ConstantKey& key) const {
    T value;
    read_constant(key, std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  /// Freezes the values. Each kernel is compiled later, when it is first needed.
  ExecutableBundle build(const Device& device, const BuildOptions& options = {}) const;

private:
  friend program::BundleAccess;
  InputBundle() = default;
  void read_constant(const ConstantKey& key, std::span<std::byte> to) const;

  std::shared_ptr<const program::Program> program_;
  std::shared_ptr<const program::ConstantValues> values_;
};

/// Reads `.spv`, `.spvasm`, `.cl`, `.bc`, `.ll` or `.table`.
SPECFOLD_API InputBundle load(const std::filesystem::path& path, const SourceOptions& options = {});
/// Reads SPIR-V or LLVM bitcode.
SPECFOLD_API InputBundle load(std::span<const std::byte> bytes);

/// As in SYCL, these two compile nothing: a bad module or source throws `errc::build` when the
/// bundle is first used. A language that does not match the overload is `errc::invalid`.
SPECFOLD_API InputBundle create_kernel_bundle_from_source(source_language language,
                                                          std::span<const std::byte> bytes);
SPECFOLD_API InputBundle create_kernel_bundle_from_source(source_language language,
                                                          std::string_view source,
                                                          const SourceOptions& options = {});

/// Compiles OpenCL C now, as with `SourceOptions::linkable`. Throws `errc::build` with the log.
SPECFOLD_API InputBundle compile_source(std::string_view source, SourceOptions options = {});

/// The same kernels and values, with the leave that `-fapprox-divide-sqrt` gives to OpenCL C.
SPECFOLD_API InputBundle with_approximate_division(const InputBundle& bundle);

/// One module, in which what each bundle imports is what another defines. Names that none defines
/// stay open for a later `link`, and are reported by `build`. Constants of one name become one, and
/// the later bundle's value wins. Throws `errc::build`, with the name, for a symbol that is defined
/// twice or has two types.
SPECFOLD_API InputBundle link(std::span<const InputBundle> bundles);

/// The union of the bundles, without duplicate modules. Of two values, the later bundle's wins.
SPECFOLD_API InputBundle join(std::span<const InputBundle> bundles);
SPECFOLD_API ExecutableBundle join(std::span<const ExecutableBundle> bundles);

} // namespace specfold
