#include "fixture.hpp"

#include <array>
#include <numeric>

namespace specfold::test {
namespace {

using Place = std::array<size_t, 3>;

constexpr cl_image_format one_int{CL_R, CL_SIGNED_INT32};
constexpr Place corner{};

Ints counting(size_t count) {
  Ints values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

cl_image_desc plane(size_t width, size_t height, size_t pitch = 0, cl_mem buffer = nullptr) {
  cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, width, height, 0, 0, pitch};
  shape.buffer = buffer;
  return shape;
}

class Images : public DriverTest {
protected:
  cl_mem image(const cl_image_desc& shape, cl_mem_flags flags = 0, void* host = nullptr,
               const cl_image_format& format = one_int) {
    return keep(clCreateImage(context, flags, &format, &shape, host, nullptr), clReleaseMemObject);
  }

  cl_int refusal(const cl_image_desc& shape, const cl_image_format& format = one_int,
                 cl_mem_flags flags = 0, void* host = nullptr) {
    cl_int code = CL_SUCCESS;
    EXPECT_EQ(clCreateImage(context, flags, &format, &shape, host, &code), nullptr);
    return code;
  }

  Ints pixels(cl_mem from, Place size, Place origin = corner) {
    Ints values(size[0] * size[1] * size[2]);
    EXPECT_OK(clEnqueueReadImage(queue, from, CL_TRUE, origin.data(), size.data(), 0, 0,
                                 values.data(), 0, nullptr, nullptr));
    return values;
  }

  cl_int fill(cl_mem to, int value, Place origin, Place size) {
    const std::array color{value, 0, 0, 0};
    return clEnqueueFillImage(queue, to, color.data(), origin.data(), size.data(), 0, nullptr,
                              nullptr);
  }

  cl_int copy(cl_mem to, Place to_origin, cl_mem from, Place from_origin, Place size) {
    return clEnqueueCopyImage(queue, from, to, from_origin.data(), to_origin.data(), size.data(), 0,
                              nullptr, nullptr);
  }
};

INSTANTIATE_TEST_SUITE_P(, Images, testing::ValuesIn(all_devices()), device_label);

constexpr const char* second_row = R"(
  kernel void k(global int* out, read_only image2d_t in, sampler_t how) {
    out[get_global_id(0)] = read_imagei(in, how, (int2)(get_global_id(0), 1)).x;
  })";

TEST_P(Images, ThePitchThatIsReportedLeavesOutTheDevicesPadding) {
  EXPECT_EQ(query<size_t>(clGetImageInfo, image(plane(3, 2)), CL_IMAGE_ROW_PITCH), 3 * sizeof(int));
}

TEST_P(Images, AKernelSamplesAnImageOverABuffer) {
  cl_kernel k = kernel(second_row);
  cl_mem buffer = upload(counting(8));
  EXPECT_OK(set(k, 1, image(plane(3, 2, 16, buffer))));
  for (const auto& [addressing, outside] :
       {std::pair{CL_ADDRESS_CLAMP, 0}, {CL_ADDRESS_CLAMP_TO_EDGE, 6}}) {
    cl_sampler how = clCreateSampler(context, CL_FALSE, addressing, CL_FILTER_NEAREST, nullptr);
    EXPECT_OK(set(k, 2, how));
    EXPECT_EQ(run(k, 4), (Ints{4, 5, 6, outside}));
    EXPECT_OK(clReleaseSampler(how));
  }
}

TEST_P(Images, AMappingOfTheHostsPixelsHasTheirPitches) {
  Ints host = counting(12);
  const cl_image_desc layers{CL_MEM_OBJECT_IMAGE1D_ARRAY, 2, 0, 0, 3, 8, 16};
  cl_mem rows = image(layers, CL_MEM_USE_HOST_PTR, host.data());
  EXPECT_OK(fill(rows, -1, {1, 2, 0}, {1, 1, 1}));
  size_t row = 0;
  size_t slice = 0;
  const Place origin{1, 1, 0};
  const Place size{1, 2, 1};
  void* mapped = clEnqueueMapImage(queue, rows, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, origin.data(),
                                   size.data(), &row, &slice, 0, nullptr, nullptr, nullptr);
  EXPECT_EQ(mapped, &host[5]);
  EXPECT_EQ(std::pair(row, slice), std::pair(8UL, 16UL));
  EXPECT_EQ(host[9], -1);
  host[5] = 50;
  EXPECT_OK(clEnqueueUnmapMemObject(queue, rows, mapped, 0, nullptr, nullptr));
  EXPECT_EQ(pixels(rows, {2, 3, 1}), (Ints{0, 1, 4, 50, 8, -1}));
}

TEST_P(Images, PixelsMoveBetweenTypesOfImageAndBuffers) {
  Ints host = counting(12);
  cl_mem volume = image({CL_MEM_OBJECT_IMAGE3D, 3, 2, 2}, CL_MEM_COPY_HOST_PTR, host.data());
  cl_mem flat = image(plane(2, 2));
  EXPECT_OK(copy(flat, corner, volume, {1, 0, 1}, {2, 2, 1}));
  cl_mem buffer = upload(Ints(5));
  const Place size{2, 2, 1};
  EXPECT_OK(clEnqueueCopyImageToBuffer(queue, flat, buffer, corner.data(), size.data(), sizeof(int),
                                       0, nullptr, nullptr));
  EXPECT_EQ(download(buffer), (Ints{0, 7, 8, 10, 11}));
  EXPECT_OK(clEnqueueCopyBufferToImage(queue, buffer, volume, 0, corner.data(), size.data(), 0,
                                       nullptr, nullptr));
  EXPECT_EQ(pixels(volume, {3, 2, 1}), (Ints{0, 7, 2, 8, 10, 5}));
}

TEST_P(Images, ABadDescriptionGetsItsCode) {
  const auto widest = query<size_t>(clGetDeviceInfo, device, CL_DEVICE_IMAGE2D_MAX_WIDTH);
  Ints host(64);
  EXPECT_EQ(refusal(plane(widest + 1, 1)), CL_INVALID_IMAGE_SIZE);
  EXPECT_EQ(refusal(plane(0, 1)), CL_INVALID_IMAGE_DESCRIPTOR);
  EXPECT_EQ(refusal(plane(4, 4, 32)), CL_INVALID_IMAGE_DESCRIPTOR);
  EXPECT_EQ(refusal(plane(4, 4, 18), one_int, CL_MEM_COPY_HOST_PTR, host.data()),
            CL_INVALID_IMAGE_DESCRIPTOR);
  EXPECT_EQ(refusal(plane(4, 4), one_int, 0, host.data()), CL_INVALID_HOST_PTR);
  EXPECT_EQ(refusal(plane(4, 4), {CL_RGB, CL_UNORM_SHORT_565}), CL_IMAGE_FORMAT_NOT_SUPPORTED);
  EXPECT_EQ(refusal(plane(4, 4), {CL_sRGBA, CL_UNORM_INT8}, CL_MEM_WRITE_ONLY),
            CL_IMAGE_FORMAT_NOT_SUPPORTED);
  EXPECT_EQ(refusal(plane(4, 4), {CL_RGBA, 7}), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
  EXPECT_EQ(refusal(plane(4, 4, 0, upload(Ints(15)))), CL_INVALID_IMAGE_SIZE);
  EXPECT_EQ(refusal({CL_MEM_OBJECT_IMAGE1D_BUFFER, 4}), CL_INVALID_IMAGE_DESCRIPTOR);
}

TEST_P(Images, ABadCommandOrArgumentGetsItsCode) {
  cl_mem flat = image(plane(4, 4));
  cl_mem buffer = upload(Ints(16));
  EXPECT_EQ(fill(flat, 0, {3, 0, 0}, {2, 1, 1}), CL_INVALID_VALUE);
  EXPECT_EQ(fill(flat, 0, corner, {1, 0, 1}), CL_INVALID_VALUE);
  EXPECT_EQ(fill(buffer, 0, corner, {1, 1, 1}), CL_INVALID_MEM_OBJECT);
  EXPECT_EQ(clEnqueueCopyBuffer(queue, flat, buffer, 0, 0, 4, 0, nullptr, nullptr),
            CL_INVALID_MEM_OBJECT);
  EXPECT_EQ(copy(flat, {1, 1, 0}, flat, corner, {2, 2, 1}), CL_MEM_COPY_OVERLAP);
  EXPECT_EQ(copy(flat, corner, image(plane(4, 4), 0, nullptr, {CL_R, CL_FLOAT}), corner, {1, 1, 1}),
            CL_IMAGE_FORMAT_MISMATCH);

  cl_kernel k = kernel(second_row);
  EXPECT_EQ(set(k, 0, flat), CL_INVALID_MEM_OBJECT);
  EXPECT_EQ(set(k, 1, buffer), CL_INVALID_MEM_OBJECT);
  EXPECT_EQ(set(k, 1, image({CL_MEM_OBJECT_IMAGE1D, 4})), CL_INVALID_ARG_VALUE);
  EXPECT_EQ(set(k, 1, image(plane(4, 4), CL_MEM_WRITE_ONLY)), CL_INVALID_ARG_VALUE);
  EXPECT_EQ(set(k, 2, flat), CL_INVALID_SAMPLER);
}

} // namespace
} // namespace specfold::test
