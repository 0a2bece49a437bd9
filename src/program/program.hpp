#pragma once

#include "frontend/frontend.hpp"
#include "specfold/bundle.hpp"
#include "spirv/reach.hpp"
#include "spirv/transform.hpp"
#include "support/fork.hpp"

#include <atomic>
#include <functional>
#include <unordered_map>

namespace specfold::program {

/// A unit, with the work that does not depend on values done once for each kernel.
class SharedUnit : public frontend::Unit {
public:
  explicit SharedUnit(frontend::Unit unit) : Unit(std::move(unit)) {}

  struct Part {
    spirv::Module module;
    bool needs_variables = false; ///< It uses one of the block's, or the unit has initializers.
  };

  /// What `kernels[index]` reaches. Throws `errc::kernel_not_supported` for a demand that is
  /// refused.
  Part extracted(std::size_t index) const;
  /// The indices of the kernels that must run once, in order, before any other.
  std::vector<std::size_t> initializers() const;
  /// Whether a kernel with this reach uses one of `spirv::block_variables`.
  bool uses_variables(const spirv::Reach& reach) const;

private:
  mutable ForkSafeMutex mutex_;
  mutable std::unordered_map<std::size_t, Part> extracted_;
  mutable std::optional<std::vector<spirv::Id>> variables_;
};

/// The bits that have been set in each unit. Null stands for none in any.
struct ConstantValues {
  std::vector<spirv::SpecValues> by_unit;
};

const spirv::SpecValues& values_of(const ConstantValues* values, std::size_t unit);

/// Entry `index` among the kernels, or the constants, of a unit.
struct Place {
  std::size_t unit = 0;
  std::size_t index = 0;
};

/// A constant, or one of its leaves.
struct ConstantRef {
  std::size_t constant = 0;
  std::optional<std::size_t> leaf{};

  bool operator==(const ConstantRef&) const = default;
};

/// The kernels and constants of some units under one set of names. Immutable.
class Catalogue {
public:
  explicit Catalogue(std::vector<std::shared_ptr<const SharedUnit>> units, std::string log = {});

  const std::vector<std::shared_ptr<const SharedUnit>>& units() const { return units_; }
  const std::vector<KernelInfo>& kernels() const { return kernels_; }
  const std::vector<ConstantInfo>& constants() const { return constants_; }
  const std::string& log() const { return log_; }

  bool has_kernel(std::string_view name) const { return !match_kernels(name).empty(); }
  bool has_constant(const ConstantKey& key) const { return !match_constants(key).empty(); }
  bool has_only_native_constants() const;

  /// Both throw `errc::invalid`, with the candidates, unless there is exactly one match.
  std::size_t find_kernel(std::string_view name) const;
  ConstantRef find_constant(const ConstantKey& key) const;

  Place kernel_place(std::size_t kernel) const { return kernel_places_[kernel]; }
  /// Which of `constants()` a unit's constant is.
  std::size_t constant_at(Place place) const { return constant_at_[place.unit][place.index]; }

  /// Sets one leaf in every unit that has its constant.
  void set_leaf(ConstantValues& values, std::size_t constant, std::size_t leaf,
                std::uint64_t bits) const;
  void set(ConstantValues& values, ConstantRef target, const Value& value) const;
  Bytes get(const ConstantValues* values, ConstantRef target) const;

private:
  using NameIndex = std::unordered_map<std::string_view, std::vector<std::size_t>>;

  void add_constant(Place place);
  const ConstantInfo& info_at(Place place) const;
  std::vector<std::size_t> match_kernels(std::string_view name) const;
  std::vector<ConstantRef> match_constants(const ConstantKey& key) const;

  std::vector<std::shared_ptr<const SharedUnit>> units_;
  std::string log_;

  std::vector<KernelInfo> kernels_;
  std::vector<Place> kernel_places_;
  NameIndex kernels_by_raw_name_;
  NameIndex kernels_by_name_;

  std::vector<ConstantInfo> constants_;
  std::vector<std::vector<Place>> constant_places_;
  std::vector<std::vector<std::size_t>> constant_at_;
  NameIndex constants_by_raw_name_;
  NameIndex constants_by_name_;
  std::unordered_map<std::int64_t, std::vector<ConstantRef>> constants_by_id_;
};

/// The code of a bundle, which may not have been read yet.
class Program {
public:
  explicit Program(frontend::Loaded loaded);
  explicit Program(Catalogue catalogue);
  /// `load` runs when the catalogue is first needed, and again for as long as it throws.
  explicit Program(std::function<frontend::Loaded()> load) : load_(std::move(load)) {}

  const Catalogue& catalogue() const;

private:
  std::function<frontend::Loaded()> load_;
  mutable ForkSafeMutex mutex_;
  mutable std::unique_ptr<const Catalogue> catalogue_;
};

} // namespace specfold::program
