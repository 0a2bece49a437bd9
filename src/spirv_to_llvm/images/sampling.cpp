// Addressing and filtering, by the formulas of the OpenCL specification.

#include "spirv_to_llvm/images/images.hpp"

namespace specfold::spirv_to_llvm {
namespace {

/// One pixel's place along one dimension.
struct Tap {
  Value* index = nullptr;     ///< Always inside the image.
  Value* is_inside = nullptr; ///< False where the border stands in. Null if it never does.
};

/// The pixels that a read takes along one dimension.
struct Taps {
  Tap first;
  Tap second{};
  Value* weight = nullptr; ///< Of the second. Null if there is none.
};

/// Gives a meaning to what the specification leaves undefined.
Sampler settled(Sampler sampler, const ImageView& image, bool has_whole_coordinates) {
  if (has_whole_coordinates) sampler.normalized = false;
  if (has_whole_coordinates || image.pixel.kind == PixelLayout::Kind::integer)
    sampler.filter = Filter::nearest;
  if (sampler.addressing == Addressing::none ||
      (sampler.addressing >= Addressing::repeat && !sampler.normalized))
    sampler.addressing = Addressing::clamp_to_edge;
  return sampler;
}

class Sampling {
public:
  Sampling(Reader& reader, const ImageView& image, Sampler sampler, const Coordinates& coordinates)
      : reader_(reader), b_(reader.builder), image_(image), coordinates_(coordinates),
        is_whole_(coordinates.front()->getType()->isIntegerTy()),
        sampler_(settled(sampler, image, is_whole_)),
        filters_inside_(sampler_.filter == Filter::linear &&
                        sampler_.addressing != Addressing::repeat &&
                        (image.texture != nullptr || is_normalized())) {}

  Channels read() {
    if (filters_inside_ && image_.texture != nullptr) return fade_to_border(read_texture());
    for (unsigned d = 0; d < image_.dimensions; ++d) taps_.push_back(find_taps(d));
    Coordinates place(image_.dimensions);
    const Channels channels =
        scale_channels(b_, image_.pixel, gather(image_.dimensions, place, nullptr));
    return filters_inside_ ? fade_to_border(channels) : channels;
  }

private:
  llvm::Constant* number(double value) const {
    return llvm::ConstantFP::get(b_.getFloatTy(), value);
  }
  Value* floor(Value* value) { return b_.CreateUnaryIntrinsic(llvm::Intrinsic::floor, value); }
  Value* rint(Value* value) { return b_.CreateUnaryIntrinsic(llvm::Intrinsic::rint, value); }
  Value* integer(Value* value) { return truncate_float(b_, value, b_.getInt32Ty(), true); }
  Value* extent(unsigned d) { return b_.CreateSIToFP(image_.size[d], b_.getFloatTy()); }
  bool is_layer(unsigned d) const { return is_array(image_.type) && d + 1 == image_.dimensions; }
  bool is_normalized() const { return image_.pixel.kind == PixelLayout::Kind::normalized; }
  bool has_border() const { return sampler_.addressing == Addressing::clamp; }

  Value* both(Value* left, Value* right) {
    if (left == nullptr || right == nullptr) return left != nullptr ? left : right;
    return b_.CreateAnd(left, right);
  }

  /// In pixels. Repeating brings it into the image.
  Value* position(unsigned d) {
    Value* s = coordinates_[d];
    if (sampler_.addressing == Addressing::repeat) s = b_.CreateFSub(s, floor(s));
    if (sampler_.addressing == Addressing::mirrored_repeat) {
      Value* even = b_.CreateFMul(rint(b_.CreateFMul(s, number(0.5))), number(2));
      s = magnitude(b_, b_.CreateFSub(s, even));
    }
    return sampler_.normalized ? b_.CreateFMul(s, extent(d)) : s;
  }

  Value* clamp_index(Value* index, unsigned d, unsigned room = 1) {
    Value* last = b_.CreateSub(image_.size[d], b_.getInt32(room));
    return b_.CreateBinaryIntrinsic(llvm::Intrinsic::smax,
                                    b_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, index, last),
                                    b_.getInt32(0));
  }

  Value* layer(unsigned d) {
    Value* index = coordinates_[d];
    if (!is_whole_) index = integer(rint(clamp_float(b_, index, number(0), extent(d))));
    return clamp_index(index, d);
  }

  Tap tap(Value* index, unsigned d) {
    Value* size = image_.size[d];
    if (sampler_.addressing == Addressing::repeat) {
      index = b_.CreateSelect(b_.CreateIsNeg(index), b_.CreateAdd(index, size), index);
      index = b_.CreateSelect(b_.CreateICmpSGE(index, size), b_.CreateSub(index, size), index);
    }
    return {clamp_index(index, d), has_border() ? b_.CreateICmpULT(index, size) : nullptr};
  }

  /// Along x, the second tap is the next pixel wherever the image has two.
  Taps find_inner_taps(unsigned d) {
    Value* last = b_.CreateFSub(extent(d), number(1));
    Value* u = clamp_float(b_, b_.CreateFSub(position(d), number(0.5)), number(0), last);
    Value* index = clamp_index(integer(u), d, d == 0 ? 2 : 1);
    return {{index},
            {clamp_index(b_.CreateAdd(index, b_.getInt32(1)), d)},
            b_.CreateFSub(u, b_.CreateSIToFP(index, b_.getFloatTy()))};
  }

  // A position is clamped as a float first, since a huge one has no integer.
  Taps find_taps(unsigned d) {
    if (is_layer(d)) return {{layer(d)}};
    if (is_whole_) return {tap(coordinates_[d], d)};
    if (filters_inside_) return find_inner_taps(d);
    if (sampler_.filter == Filter::nearest) {
      Value* u = clamp_float(b_, position(d), number(has_border() ? -1 : 0), extent(d));
      return {tap(integer(has_border() ? floor(u) : u), d)};
    }
    Value* u = clamp_float(b_, b_.CreateFSub(position(d), number(0.5)), number(-2), extent(d));
    Value* below = floor(u);
    Value* index = integer(below);
    return {tap(index, d), tap(b_.CreateAdd(index, b_.getInt32(1)), d), b_.CreateFSub(u, below)};
  }

  /// The difference of two normalized channels is safe, and leaves an even area exactly as it is.
  /// That of two floats may overflow, or make a NaN of infinities.
  Channels blend(Channels first, const Channels& second, Value* weight) {
    Value* rest = b_.CreateFSub(number(1), weight);
    for (auto [from, to] : llvm::zip_equal(first, second))
      from = is_normalized() ? multiply_add(b_, b_.CreateFSub(to, from), weight, from)
                             : multiply_add(b_, to, weight, b_.CreateFMul(from, rest));
    return first;
  }

  /// Filters along the first `count` dimensions, where `place` has the others.
  Channels gather(unsigned count, Coordinates& place, Value* is_inside) {
    if (count == 0) return load_channels(reader_, image_, place, is_inside);
    const Taps& taps = taps_[count - 1];
    if (count == 1 && filters_inside_) {
      place[0] = taps.first.index;
      const auto [left, right] = load_pair(reader_, image_, place);
      return blend(left, right, taps.weight);
    }
    const auto at = [&](const Tap& tap) {
      place[count - 1] = tap.index;
      return gather(count - 1, place, both(is_inside, tap.is_inside));
    };
    const Channels first = at(taps.first);
    return taps.weight == nullptr ? first : blend(first, at(taps.second), taps.weight);
  }

  // A texture holds all the slices, one below another.

  Channels filter_slice(Value* x, Value* y, Value* slice) {
    if (slice != nullptr) {
      y = clamp_float(b_, y, number(0.5), b_.CreateFSub(extent(1), number(0.5)));
      y = b_.CreateFAdd(y, b_.CreateSIToFP(b_.CreateMul(slice, image_.slice_pitch), y->getType()));
    }
    Value* filtered =
        call_builtin(b_, Builtin::filter_texture, llvm::FixedVectorType::get(b_.getFloatTy(), 4),
                     {image_.texture, x, y});
    Channels channels;
    for (unsigned channel = 0; channel < image_.pixel.channels; ++channel)
      channels.push_back(component(b_, filtered, channel));
    return channels;
  }

  /// The share of a filter's weight that does not fall on the border.
  Value* coverage() {
    Value* share = number(1);
    for (unsigned d = 0; d < image_.dimensions && !is_layer(d); ++d) {
      Value* u = position(d);
      Value* to_end = b_.CreateFSub(extent(d), u);
      Value* margin = b_.CreateSelect(b_.CreateFCmpOLT(u, to_end), u, to_end);
      share = b_.CreateFMul(
          share, clamp_float(b_, b_.CreateFAdd(margin, number(0.5)), number(0), number(1)));
    }
    return share;
  }

  Channels read_texture() {
    Value* x = position(0);
    Value* y = position(1);
    const Taps slices = image_.dimensions == 3 ? find_taps(2) : Taps{};
    Channels channels = filter_slice(x, y, slices.first.index);
    if (slices.weight != nullptr)
      channels = blend(channels, filter_slice(x, y, slices.second.index), slices.weight);
    return channels;
  }

  Channels fade_to_border(Channels channels) {
    if (!has_border()) return channels;
    Value* share = coverage();
    Value* is_covered = b_.CreateFCmpOGT(share, number(0));
    for (Value*& channel : channels) {
      channel = b_.CreateFMul(channel, share);
      if (!is_normalized()) channel = b_.CreateSelect(is_covered, channel, number(0));
    }
    return channels;
  }

  Reader& reader_;
  Builder& b_;
  const ImageView& image_;
  const Coordinates& coordinates_;
  const bool is_whole_;
  const Sampler sampler_;
  /// The filter runs at the nearest place between the centres of the outer pixels, and a border
  /// then fades its result. A texture works so. For loads it is shorter, but may weigh a far pixel
  /// by zero, which only finite channels allow.
  const bool filters_inside_;
  llvm::SmallVector<Taps, 3> taps_;
};

} // namespace

Channels sample(Reader& reader, const ImageView& image, Sampler sampler,
                const Coordinates& coordinates) {
  return Sampling(reader, image, sampler, coordinates).read();
}

} // namespace specfold::spirv_to_llvm
