#pragma once

// A kernel is compiled for the formats of its images and for its samplers. `bind_images` writes
// them into its module, so that the module's hash tells such kernels apart, and appends hidden
// parameters for the rest of what describes each image. The image's own parameter is the address of
// its first pixel.

#include "specfold/image_format.hpp"
#include "spirv/module.hpp"

#include <optional>

namespace specfold::spirv {

/// Nothing for another type, or for an image that OpenCL lacks or that has several samples.
std::optional<ImageType> image_type(const Instruction& type);
bool is_writable_image(const Instruction& type);
/// Of an `OpConstantSampler`.
Sampler constant_sampler(const Instruction& constant);

/// A sampler as one number, and back.
Word sampler_bits(Sampler sampler);
Sampler sampler_of(Word bits);

struct ImageFact {
  ImageFormat format{};
  bool is_large = false;    ///< A pixel's index may not fit 31 bits.
  bool has_texture = false; ///< The device filters it: see `Builtin::filter_texture`.

  auto operator<=>(const ImageFact&) const = default;
};

/// Each list is in the order of the parameters. Where it ends early, the defaults stand.
struct ImageFacts {
  std::vector<ImageFact> images;
  std::vector<Sampler> samplers;

  auto operator<=>(const ImageFacts&) const = default;
};

/// A hidden parameter. A texture has 64 bits, and the others have 32.
enum class ImageField : std::uint8_t {
  width,
  height,
  depth,
  row_pitch,   ///< In pixels.
  slice_pitch, ///< In rows.
  texture,
};

struct BoundImage {
  std::size_t parameter = 0;
  ImageType type = ImageType::image2d;
  bool is_writable = false;
  ImageFact fact;
  std::vector<ImageField> fields;
  std::size_t first_field = 0; ///< Its position among the parameters. The others follow it.
};

struct BoundSampler {
  std::size_t parameter = 0;
  Sampler sampler;
};

struct ImageBindings {
  std::vector<BoundImage> images;
  std::vector<BoundSampler> sampler_parameters;
  std::vector<Sampler> constant_samplers;
};

/// `module` has one kernel. It is returned as it is unless that takes an image or a sampler.
Module bind_images(const Module& module, const ImageFacts& facts);
/// What `bind_images` has written. Throws `errc::build` if the kernel needs it and it has not.
ImageBindings find_image_bindings(const Module& module);

} // namespace specfold::spirv
