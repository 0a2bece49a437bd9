// An input bundle as bytes: a signature that holds the format's version, the fields, and a hash.

#include "cache/key.hpp"
#include "program/bundle.hpp"
#include "specfold/toolchain.hpp"
#include "spirv/declarations.hpp"
#include "support/fail.hpp"

#include <algorithm>

namespace specfold {
namespace {

constexpr std::string_view saved_signature = "specfold bundle 1\n";

struct SavedUnit {
  Bytes code;          ///< SPIR-V; or, after a failure, what tells this unit from others.
  std::string failure; ///< Why the unit has no SPIR-V form. Its neighbours still run.
  errc failure_code = errc::success;
  std::vector<KernelInfo> kernels;
  std::vector<ConstantInfo> constants;
  bool was_emulated = false;
  std::vector<std::pair<std::uint32_t, std::uint64_t>> values;
};

/// Passes each field of `item` to `archive`. The bindings stop compiling when a type gains one.
template <class Archive, class T> void for_fields(Archive& archive, T& item) {
  using Type = std::remove_const_t<T>;
  if constexpr (std::is_same_v<Type, SavedUnit>) {
    auto& [a, b, c, d, e, f, g] = item;
    archive(a, b, c, d, e, f, g);
  } else if constexpr (std::is_same_v<Type, ConstantInfo>) {
    auto& [a, b, c, d, e, f] = item;
    archive(a, b, c, d, e, f);
  } else if constexpr (std::is_same_v<Type, Parameter>) {
    // The last three are read from the module again.
    auto& [a, b, c, d, e, type_name, qualifiers, image_type] = item;
    archive(a, b, c, d, e);
  } else if constexpr (std::is_same_v<Type, KernelInfo>) {
    auto& [a, b, c, d, e] = item;
    archive(a, b, c, d, e);
  } else if constexpr (std::is_same_v<Type, Layout>) {
    auto& [a, b, c, d] = item;
    archive(a, b, c, d);
  } else {
    auto& [a, b] = item;
    archive(a, b);
  }
}

template <class T>
concept SavedAsBytes = std::is_integral_v<T> || std::has_unique_object_representations_v<T>;

class BundleWriter {
public:
  void operator()(const auto&... items) { (write(items), ...); }

  Bytes finish() {
    write(cache::hash(bytes_));
    return std::move(bytes_);
  }

  void append(std::span<const std::byte> more) {
    bytes_.insert(bytes_.end(), more.begin(), more.end());
  }

private:
  template <class T> void write(const T& item) {
    if constexpr (SavedAsBytes<T>) {
      append(std::as_bytes(std::span(&item, 1)));
    } else if constexpr (requires { item.has_value(); }) {
      write(item.has_value());
      if (item) write(*item);
    } else if constexpr (requires { item.size(); }) {
      write(std::uint64_t{item.size()});
      for (const auto& element : item) write(element);
    } else {
      for_fields(*this, item);
    }
  }

  Bytes bytes_;
};

class BundleReader {
public:
  explicit BundleReader(std::span<const std::byte> bytes) : rest_(bytes) {}

  void operator()(auto&... items) { (read(items), ...); }

private:
  void require(std::uint64_t bytes) const {
    if (bytes > rest_.size()) fail(errc::invalid, "the saved bundle is truncated");
  }

  template <class T> T next() {
    require(sizeof(T));
    T item;
    std::memcpy(&item, rest_.data(), sizeof(T));
    rest_ = rest_.subspan(sizeof(T));
    return item;
  }

  template <class T> void read(T& item) {
    if constexpr (SavedAsBytes<T>) {
      item = next<T>();
    } else if constexpr (requires { item.has_value(); }) {
      if (next<bool>()) read(item.emplace());
    } else if constexpr (requires { item.size(); }) {
      const auto count = next<std::uint64_t>();
      require(count);
      item.resize(count);
      for (auto& element : item) read(element);
    } else {
      for_fields(*this, item);
    }
  }

  std::span<const std::byte> rest_;
};

SavedUnit save_unit(const frontend::Unit& unit, const spirv::SpecValues& values) {
  SavedUnit saved{.kernels = unit.kernels,
                  .constants = unit.constants,
                  .was_emulated = unit.was_emulated,
                  .values = {values.begin(), values.end()}};
  if (unit.refusal) {
    saved.failure = unit.refusal->what();
    saved.failure_code = unit.refusal->code();
  }
  const std::span<const std::byte> code = unit.identity();
  saved.code.assign(code.begin(), code.end());
  return saved;
}

frontend::Unit restore_unit(SavedUnit& saved) {
  frontend::Unit unit{.kernels = std::move(saved.kernels),
                      .constants = std::move(saved.constants),
                      .was_emulated = saved.was_emulated};
  if (saved.failure_code == errc::success) {
    unit.module = spirv::Module::parse(saved.code);
    spirv::add_declarations(unit.module, unit.kernels);
  } else {
    unit.refusal.emplace(saved.failure_code, saved.failure);
  }
  return unit;
}

std::span<const std::byte> checked_fields(std::span<const std::byte> bytes) {
  const auto signature = std::as_bytes(std::span(saved_signature));
  if (bytes.size() < signature.size() + sizeof(cache::Key) ||
      !std::ranges::equal(bytes.first(signature.size()), signature))
    fail(errc::invalid, "these bytes are not a bundle that this version of specfold saved");
  const auto body = bytes.first(bytes.size() - sizeof(cache::Key));
  cache::Key stored;
  BundleReader(bytes.last(sizeof stored))(stored);
  if (stored != cache::hash(body)) fail(errc::invalid, "the saved bundle is damaged");
  return body.subspan(signature.size());
}

} // namespace

Bytes serialize(const InputBundle& bundle) {
  const program::Catalogue& catalogue = program::catalogue_of(bundle);
  std::vector<SavedUnit> units;
  units.reserve(catalogue.units().size());
  for (const auto& unit : catalogue.units())
    units.push_back(save_unit(*unit, program::values_of(bundle, units.size())));

  BundleWriter writer;
  writer.append(std::as_bytes(std::span(saved_signature)));
  writer(units, catalogue.log());
  return writer.finish();
}

InputBundle deserialize(std::span<const std::byte> bytes) {
  std::vector<SavedUnit> units;
  frontend::Loaded loaded;
  BundleReader(checked_fields(bytes))(units, loaded.log);

  auto values = std::make_shared<program::ConstantValues>();
  for (SavedUnit& saved : units) {
    loaded.units.push_back(restore_unit(saved));
    values->by_unit.emplace_back(saved.values.begin(), saved.values.end());
  }
  return program::make_bundle(std::make_shared<const program::Program>(std::move(loaded)),
                              std::move(values));
}

} // namespace specfold
