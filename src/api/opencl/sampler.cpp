#include "api/opencl/entry.hpp"
#include "api/opencl/image.hpp"

namespace specfold::icd {
namespace {

// OpenCL's numbers for the modes are ours, counted from its first.

cl_sampler make_sampler(Context& context, cl_ulong normalized, cl_ulong addressing, cl_ulong filter,
                        Properties<cl_sampler_properties> properties) {
  require(normalized <= CL_TRUE, CL_INVALID_VALUE, "{:#x} is no cl_bool", normalized);
  require(addressing >= CL_ADDRESS_NONE && addressing <= CL_ADDRESS_MIRRORED_REPEAT,
          CL_INVALID_VALUE, "{:#x} is not an addressing mode", addressing);
  require(filter == CL_FILTER_NEAREST || filter == CL_FILTER_LINEAR, CL_INVALID_VALUE,
          "{:#x} is not a filter", filter);
  const specfold::Sampler modes{normalized == CL_TRUE,
                                static_cast<Addressing>(addressing - CL_ADDRESS_NONE),
                                static_cast<Filter>(filter - CL_FILTER_NEAREST)};
  return make<Sampler>(context, modes, std::move(properties))->publish();
}

cl_sampler create_sampler(Context& context, cl_bool normalized, cl_addressing_mode addressing,
                          cl_filter_mode filter) {
  return make_sampler(context, normalized, addressing, filter, {});
}

cl_sampler create_sampler_with_properties(Context& context, const cl_sampler_properties* list) {
  const Properties<cl_sampler_properties> properties(
      list, {CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE},
      CL_INVALID_VALUE);
  return make_sampler(context, properties.find(CL_SAMPLER_NORMALIZED_COORDS).value_or(CL_TRUE),
                      properties.find(CL_SAMPLER_ADDRESSING_MODE).value_or(CL_ADDRESS_CLAMP),
                      properties.find(CL_SAMPLER_FILTER_MODE).value_or(CL_FILTER_NEAREST),
                      properties);
}

void get_sampler_info(Sampler& sampler, cl_sampler_info name, size_t room, void* value,
                      size_t* size) {
  const Reply reply{room, value, size};
  const auto [normalized, addressing, filter] = sampler.runtime;
  switch (name) {
  case CL_SAMPLER_REFERENCE_COUNT: return reply(sampler.reference_count());
  case CL_SAMPLER_CONTEXT: return reply(sampler.context.handle());
  case CL_SAMPLER_NORMALIZED_COORDS: return reply(truth(normalized));
  case CL_SAMPLER_ADDRESSING_MODE: return reply(CL_ADDRESS_NONE + static_cast<cl_uint>(addressing));
  case CL_SAMPLER_FILTER_MODE: return reply(CL_FILTER_NEAREST + static_cast<cl_uint>(filter));
  case CL_SAMPLER_PROPERTIES: return reply(sampler.properties.words());
  default: refuse_query(name);
  }
}

} // namespace

void serve_samplers(cl_icd_dispatch& table) {
  SERVE(clCreateSampler, create_sampler);
  SERVE(clCreateSamplerWithProperties, create_sampler_with_properties);
  SERVE(clRetainSampler, retain<Sampler>);
  SERVE(clReleaseSampler, release<Sampler>);
  SERVE(clGetSamplerInfo, get_sampler_info);
}

} // namespace specfold::icd
