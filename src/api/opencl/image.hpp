#pragma once

#include "api/opencl/buffer.hpp"
#include "specfold/image.hpp"

namespace specfold::icd {

class Sampler final : public ObjectOf<Sampler, cl_sampler, CL_INVALID_SAMPLER> {
public:
  static constexpr std::string_view noun = "sampler";

  Sampler(Context& context, specfold::Sampler runtime, Properties<cl_sampler_properties> properties)
      : context(context), runtime(runtime), properties(std::move(properties)) {}

  const Context* listener() const noexcept override { return context.get(); }

  const Ref<Context> context;
  const specfold::Sampler runtime;
  const Properties<cl_sampler_properties> properties;
};

/// Refuses a buffer.
const Image& image_of(const Buffer& object);
/// The part of an image that a command names.
Image region_of(const Buffer& object, const size_t* origin, const size_t* region);

/// OpenCL calls the distance between the layers of a 1-D array its slice pitch. To the runtime they
/// are rows.
Pitches runtime_pitches(ImageType type, Pitches given);
Pitches opencl_pitches(ImageType type, Pitches pitches);

cl_mem_object_type object_type(ImageType type);

} // namespace specfold::icd
