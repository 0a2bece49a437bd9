#include "runtime/launch/pieces.hpp"

#include "runtime/launch/geometry.hpp"
#include "support/arithmetic.hpp"

namespace specfold::runtime {
namespace {

using backend::Extents;

Value as_argument(const Extents& extents) { return Value::List(extents.begin(), extents.end()); }

Range first_of(const Extents& extents, std::size_t dimensions) {
  std::array<std::size_t, 3> entries{extents[0], extents[1], extents[2]};
  return Range(std::span(entries).first(dimensions));
}

struct WholeRange {
  explicit WholeRange(const NdRange& range) : dimensions(range.global.dimensions()) {
    for (std::size_t d = 0; d < dimensions; ++d) {
      size[d] = range.global[d];
      offset[d] = range.offset[d];
      group[d] = range.local[d];
      groups[d] = divide_rounding_up(size[d], group[d]);
    }
  }

  /// Bit N of `edges` takes the partial groups of dimension N, in place of the whole ones.
  std::optional<Piece> piece(const Kernel& kernel, unsigned edges,
                             std::span<const Value> arguments) const {
    Extents own_size{}, own_group{}, own_offset{}, first_group{};
    for (unsigned d = 0; d < 3; ++d) {
      const bool is_edge = (edges >> d & 1) != 0;
      const std::uint64_t rest = size[d] % group[d];
      own_size[d] = is_edge ? rest : size[d] - rest;
      if (own_size[d] == 0) return std::nullopt;
      own_group[d] = is_edge ? rest : group[d];
      first_group[d] = is_edge ? size[d] / group[d] : 0;
      own_offset[d] = offset[d] + (first_group[d] * group[d]);
    }
    Piece piece{kernel,
                {first_of(own_size, dimensions), first_of(own_group, dimensions),
                 first_of(own_offset, dimensions)},
                std::vector(arguments.begin(), arguments.end())};
    // In the order of `spirv::piece_parameters`.
    for (const Extents& extents : {size, offset, group, groups, first_group})
      piece.arguments.push_back(as_argument(extents));
    return piece;
  }

  Range filled_up() const {
    return first_of({groups[0] * group[0], groups[1] * group[1], groups[2] * group[2]}, dimensions);
  }

  std::size_t dimensions;
  Extents size{1, 1, 1};
  Extents offset{};
  Extents group{1, 1, 1};
  Extents groups{1, 1, 1};
};

} // namespace

bool has_partial_groups(const SpecializedKernel& kernel, const NdRange& range) {
  if (!kernel.allows_partial_groups() || range.local.dimensions() != range.global.dimensions())
    return false;
  bool any = false;
  for (std::size_t d = 0; d < range.global.dimensions(); ++d) {
    // An ordinary launch deals with these.
    if (range.local[d] == 0 || range.global[d] > INT64_MAX || range.local[d] > INT64_MAX)
      return false;
    any |= range.global[d] % range.local[d] != 0;
  }
  return any;
}

std::vector<Piece> cut_into_pieces(const Kernel& kernel, const NdRange& range,
                                   std::span<const Value> arguments) {
  SpecializedKernel& code = *Access::impl(kernel);
  const FrozenKernel& frozen = code.frozen();
  const backend::Device& device = backend_of(code.device());
  const WholeRange whole(range);
  const NdRange filled{whole.filled_up(), range.local, range.offset};
  const std::vector<Value> own(arguments.begin(), arguments.end());
  if (plan_geometry(filled, frozen, device, device.info().max_group_size).empty())
    return {{kernel, filled, own}};
  if (!frozen.traits.observes_groups && !frozen.info.required_group_size)
    return {{kernel, {range.global, {}, range.offset}, own}};

  const auto for_pieces = Access::make<Kernel>(code.for_pieces());
  std::vector<Piece> pieces;
  for (unsigned edges = 0; edges < 8; ++edges)
    if (std::optional<Piece> piece = whole.piece(for_pieces, edges, arguments))
      pieces.push_back(std::move(*piece));
  return pieces;
}

} // namespace specfold::runtime
