#include "runtime/variants/scalars.hpp"

#include "runtime/variants/tuning.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

namespace specfold::runtime {
namespace {

/// The bits of an infinity; zero for an integer.
std::uint64_t exponent_mask(ScalarType type) {
  switch (type) {
  case ScalarType::f16: return 0x7c00;
  case ScalarType::f32: return 0x7f800000;
  case ScalarType::f64: return 0x7ff0000000000000;
  default: return 0;
  }
}

std::string spell_scalar(const codegen::KnownScalar& scalar, const KernelInfo& kernel) {
  const Parameter& parameter = kernel.parameters[scalar.parameter];
  std::string name =
      parameter.name.empty() ? fmt::format("argument {}", scalar.parameter) : parameter.name;
  if (parameter.kind != ParameterKind::scalar) name += fmt::format("[{}]", scalar.leaf);

  const ScalarType type = parameter.layout.leaves[scalar.leaf].type;
  const std::size_t spare = 64 - (8 * size_of(type));
  switch (type) {
  case ScalarType::f16: return fmt::format("{} = {:#x}", name, scalar.bits);
  case ScalarType::f32:
    return fmt::format("{} = {}", name, std::bit_cast<float>(std::uint32_t(scalar.bits)));
  case ScalarType::f64: return fmt::format("{} = {}", name, std::bit_cast<double>(scalar.bits));
  default: return fmt::format("{} = {}", name, std::int64_t(scalar.bits << spare) >> spare);
  }
}

template <class Extent> std::string spell_extents(const std::array<Extent, 3>& extents) {
  const std::size_t count = extents[2] > 1 ? 3 : extents[1] > 1 ? 2 : 1;
  return fmt::to_string(fmt::join(std::span(extents).first(count), "x"));
}

} // namespace

template <class Value>
void ScalarWatch::History<Value>::observe(const Value& now, std::chrono::nanoseconds used) {
  if (now != value) *this = {now, 0, used};
  samples = std::min(samples + 1, tuning::samples_to_be_steady);
}

// A value that drifts slowly is thus folded ever more rarely, and a new phase of the program once
// it has outlasted the old.
template <class Value>
bool ScalarWatch::History<Value>::is_steady(std::chrono::nanoseconds used) const {
  return samples == tuning::samples_to_be_steady && 2 * since <= used;
}

bool ScalarWatch::Scalar::is_nan() const {
  const std::uint64_t sign = std::uint64_t{1} << ((8 * slot.size) - 1);
  return exponent_mask(type) != 0 && (history.value & ~sign) > exponent_mask(type);
}

ScalarWatch::ScalarWatch(const KernelInfo& kernel, std::span<const std::size_t> folded) {
  const codegen::ArgumentBlock block(kernel);
  for (std::uint32_t position = 0; position < kernel.parameters.size(); ++position) {
    const Parameter& parameter = kernel.parameters[position];
    const std::vector<Leaf>& leaves = parameter.layout.leaves;
    const bool is_by_value = parameter.kind == ParameterKind::scalar ||
                             parameter.kind == ParameterKind::vector ||
                             parameter.kind == ParameterKind::structure;
    if (!is_by_value || leaves.size() > tuning::max_folded_leaves ||
        std::ranges::count(folded, position) != 0)
      continue;
    for (std::uint32_t index = 0; index < leaves.size(); ++index) {
      const auto& [type, offset] = leaves[index];
      if (type == ScalarType::pointer) continue;
      const auto size = static_cast<std::uint32_t>(size_of(type));
      scalars_.push_back({position, index, type, {block.offsets[position] + offset, size}});
    }
  }
}

void ScalarWatch::observe(const backend::Launch& launch, std::chrono::nanoseconds used) {
  used_ = used;
  range_.observe(launch.global_size, used);
  for (Scalar& scalar : scalars_) scalar.history.observe(scalar.slot.read(launch), used);
}

// LLVM folds some functions of a signalling NaN unlike any hardware, so no NaN is folded.
codegen::Variant ScalarWatch::with_steady(const codegen::Variant& variant) const {
  codegen::Variant more{.knobs = variant.knobs, .global_size = variant.global_size};
  if (range_.is_steady(used_)) more.global_size = range_.value;
  for (const Scalar& scalar : scalars_)
    if ((scalar.history.is_steady(used_) && !scalar.is_nan()) ||
        std::ranges::count(variant.scalars, scalar.known()) != 0)
      more.scalars.push_back(scalar.known());
  return more;
}

codegen::Variant ScalarWatch::with_all() const {
  codegen::Variant all{.global_size = range_.value};
  for (const Scalar& scalar : scalars_)
    if (!scalar.is_nan()) all.scalars.push_back(scalar.known());
  return all;
}

std::uint64_t ScalarWatch::likeness() const {
  std::uint64_t hash = 0;
  const auto mix = [&](std::uint64_t value) {
    hash = (std::rotl(hash, 23) ^ value) * 0x9e3779b97f4a7c15;
  };
  for (const std::uint64_t extent : range_.value) {
    const unsigned width = std::bit_width(extent);
    mix(width);
    mix(extent >> (width - std::min(width, tuning::compared_extent_bits)));
  }
  // An integer may be a trip count, and a float may be a factor of zero that skips some work. Steps
  // and seeds change at every launch, and must not keep launches apart.
  for (const Scalar& scalar : scalars_) {
    const std::uint64_t bits = scalar.history.value;
    mix(exponent_mask(scalar.type) != 0 ? std::uint64_t{bits != 0} : std::bit_width(bits));
  }
  return hash;
}

std::string describe(const codegen::Variant& variant, const KernelInfo& kernel) {
  std::vector<std::string> known;
  known.reserve(variant.scalars.size() + 1);
  for (const codegen::KnownScalar& scalar : variant.scalars)
    known.push_back(spell_scalar(scalar, kernel));
  if (variant.knows_global_size()) known.push_back("range = " + spell_extents(variant.global_size));

  std::vector<std::string> parts;
  if (!known.empty()) parts.push_back(fmt::format("folded {}", fmt::join(known, ", ")));
  const auto add = [&](std::string_view name, std::uint32_t value) {
    if (value != 0) parts.push_back(fmt::format("{} {}", name, value));
  };
  // Naming every member stops this from compiling when a knob is added and has no words.
  const auto& [vector_width, unrolling, coarsening, max_registers, group_size, draft] =
      variant.knobs;
  add("vector width", vector_width);
  add("unrolling", unrolling);
  add("coarsening", coarsening);
  add("registers", max_registers);
  if (group_size[0] != 0) parts.push_back("group size " + spell_extents(group_size));
  if (draft != 0) parts.emplace_back("draft");
  return fmt::to_string(fmt::join(parts, "; "));
}

} // namespace specfold::runtime
