// Making images, and queries about them.

#include "api/opencl/image.hpp"

#include "api/opencl/entry.hpp"

#include <fmt/format.h>

#include <array>

namespace specfold::icd {
namespace {

/// In the order of `ImageType`.
constexpr auto image_object_types = std::to_array<cl_mem_object_type>(
    {CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE1D_BUFFER, CL_MEM_OBJECT_IMAGE1D_ARRAY,
     CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_MEM_OBJECT_IMAGE3D});

ImageType type_from(cl_mem_object_type type, cl_int code) {
  const auto* found = std::ranges::find(image_object_types, type);
  require(found != image_object_types.end(), code, "{:#x} is not a type of image", type);
  return static_cast<ImageType>(found - image_object_types.begin());
}

// OpenCL's numbers for formats are ours, counted from its first.

cl_image_format spelled(ImageFormat format) {
  return {CL_R + static_cast<cl_uint>(format.order),
          CL_SNORM_INT8 + static_cast<cl_uint>(format.type)};
}

/// Whether OpenCL has such a format, though we may not.
bool is_defined(const cl_image_format& format) {
  const auto [order, type] = format;
  const bool is_packed = type >= CL_UNORM_SHORT_565 && type <= CL_UNORM_INT_101010;
  if (order < CL_R || order > CL_ABGR || type < CL_SNORM_INT8 || type > CL_UNORM_INT_101010_2)
    return false;
  return !is_packed || order == CL_RGB || order == CL_RGBx;
}

/// No kernel writes an sRGB image.
bool is_offered(ImageFormat format, ImageType type, cl_mem_flags flags) {
  if (format.order == ChannelOrder::depth)
    return type == ImageType::image2d || type == ImageType::image2d_array;
  return !is_srgb(format.order) ||
         (flags & (CL_MEM_WRITE_ONLY | CL_MEM_KERNEL_READ_AND_WRITE)) == 0;
}

ImageFormat format_from(const cl_image_format* given, ImageType type, cl_mem_flags flags) {
  require(given != nullptr && is_defined(*given), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
          "`image_format` is NULL, or is no format");
  const ImageFormat format{
      static_cast<ChannelOrder>(given->image_channel_order - CL_R),
      static_cast<ChannelType>(given->image_channel_data_type - CL_SNORM_INT8)};
  require(std::ranges::count(image_formats(), format) != 0 && is_offered(format, type, flags),
          CL_IMAGE_FORMAT_NOT_SUPPORTED,
          "no {} with the flags {:#x} has the order {:#x} and the type {:#x}", to_string(type),
          flags, given->image_channel_order, given->image_channel_data_type);
  return format;
}

void get_image_formats(Context& /*context*/, cl_mem_flags flags, cl_mem_object_type kind,
                       cl_uint room, cl_image_format* formats, cl_uint* count) {
  check_memory_flags(flags & ~cl_mem_flags{CL_MEM_KERNEL_READ_AND_WRITE});
  const ImageType type = type_from(kind, CL_INVALID_VALUE);
  require(formats == nullptr || room != 0, CL_INVALID_VALUE, "`num_entries` is zero");
  // Whoever asks for reading and writing expects both to work.
  if ((flags & CL_MEM_READ_ONLY) == 0) flags |= CL_MEM_WRITE_ONLY;
  cl_uint found = 0;
  for (const ImageFormat format : image_formats()) {
    if (!is_offered(format, type, flags)) continue;
    if (formats != nullptr && found < room) formats[found] = spelled(format);
    ++found;
  }
  if (count != nullptr) *count = found;
}

/// The checks that an image's description must pass. `bad_shape` is the code for one that does not.
class ImageRequest {
public:
  ImageRequest(cl_mem_flags flags, const cl_image_format* format, const cl_image_desc& given,
               cl_int bad_shape)
      : given_(given), bad_shape_(bad_shape) {
    layout_.type = type_from(given.image_type, bad_shape);
    layout_.format = format_from(format, layout_.type, flags);
    const unsigned dimensions = dimensions_of(layout_.type);
    const Pixels extents{given.image_width, given.image_height, given.image_depth};
    std::copy_n(extents.begin(), dimensions, layout_.size.begin());
    if (is_array(layout_.type)) layout_.size[dimensions - 1] = given.image_array_size;

    require(given.num_mip_levels == 0 && given.num_samples == 0, bad_shape,
            "an image has no mipmaps, and one sample");
    require(std::ranges::count(layout_.size, 0) == 0, bad_shape, "the image is empty");
    require(std::ranges::equal(layout_.size, max_size_of(layout_.type), std::less_equal<>()),
            CL_INVALID_IMAGE_SIZE, "an {} has at most {} pixels, not {}", to_string(layout_.type),
            fmt::join(max_size_of(layout_.type), " x "), fmt::join(layout_.size, " x "));
  }

  Image on_its_own(const Buffer& object, void* host_ptr) const {
    const Device& home = object.context->home();
    const std::size_t bytes = row_bytes() * layout_.size[1] * layout_.size[2];
    require(bytes <= object.context->max_allocation(), CL_MEM_OBJECT_ALLOCATION_FAILURE,
            "an image has at most {} bytes, not {}", object.context->max_allocation(), bytes);
    require(host_ptr != nullptr || room() == bytes, bad_shape_,
            "there are pitches, but no `host_ptr`");
    const Pitches host = runtime_pitches(layout_.type, pitches());
    const std::span given(static_cast<std::byte*>(host_ptr), host_ptr != nullptr ? room() : 0);
    if (object.host_ptr != nullptr && home.is_host()) {
      const ForeignMemory foreign{
          .data = host_ptr, .size = given.size(), .owner = object.farewells, .allocation = given};
      return {Memory::use_host(home.runtime, foreign), layout_, host};
    }
    Image image(home.runtime, layout_, object.context->buffer_kind());
    if (!given.empty()) specfold::Queue(home.runtime).write_image(image, given, host).wait();
    return image;
  }

  Image over(const Buffer& parent) const {
    if (parent.image) return over_image(*parent.image);
    require(layout_.type == ImageType::image1d_buffer || layout_.type == ImageType::image2d,
            bad_shape_, "an {} cannot lie in a buffer", to_string(layout_.type));
    require(room() <= parent.size(), CL_INVALID_IMAGE_SIZE,
            "the image takes {} bytes, but the buffer has {}", room(), parent.size());
    return {*parent.memory, layout_, pitches()};
  }

  /// Those of the host's pixels or of the buffer's, as OpenCL counts them.
  Pitches pitches() const {
    const std::size_t row = given_.image_row_pitch != 0 ? given_.image_row_pitch : row_bytes();
    check_pitch("row", row, size_of(layout_.format), layout_.size[0]);
    if (!has_slices()) return {row};
    const std::size_t rows = layout_.type == ImageType::image1d_array ? 1 : layout_.size[1];
    const std::size_t slice = given_.image_slice_pitch != 0 ? given_.image_slice_pitch : row * rows;
    check_pitch("slice", slice, row, rows);
    return {row, slice};
  }

private:
  std::size_t row_bytes() const { return layout_.size[0] * size_of(layout_.format); }
  bool has_slices() const { return is_array(layout_.type) || layout_.type == ImageType::image3d; }
  /// What OpenCL asks of the host's memory or of the buffer.
  std::size_t room() const {
    const auto [row, slice] = pitches();
    return has_slices() ? slice * layout_.size[dimensions_of(layout_.type) - 1]
                        : row * layout_.size[1];
  }

  void check_pitch(std::string_view name, std::size_t pitch, std::size_t unit,
                   std::size_t least) const {
    constexpr std::size_t most = std::size_t{1} << 40;
    require(pitch % unit == 0 && pitch / unit >= least && pitch <= most, bad_shape_,
            "the {} pitch {} is not {} or more times {} bytes", name, pitch, least, unit);
  }

  /// The same pixels, with their channels taken another way.
  Image over_image(const Image& parent) const {
    const auto plain = [](ImageFormat format) {
      using enum ChannelOrder;
      for (const auto [one, other] : {std::pair{srgba, rgba}, {sbgra, bgra}, {depth, r}})
        if (format.order == one) format.order = other;
      return format;
    };
    const auto& [type, format, size] = parent.layout();
    require(type == ImageType::image2d && type == layout_.type && size == layout_.size, bad_shape_,
            "an image of an image has two dimensions, and the same size");
    require(plain(format) == plain(layout_.format), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "{} pixels cannot be taken for {} ones", to_string(format.order),
            to_string(layout_.format.order));
    return {parent.memory(), layout_, parent.pitches()};
  }

  const cl_image_desc& given_;
  const cl_int bad_shape_;
  ImageLayout layout_;
};

cl_mem make_image(Context& context, const cl_mem_properties* list, cl_mem_flags flags,
                  const cl_image_format* format, const cl_image_desc& given, void* host_ptr,
                  cl_int bad_shape) {
  Properties<cl_mem_properties> properties(list, {}, CL_INVALID_PROPERTY);
  Ref<Buffer> parent;
  if (given.buffer != nullptr || given.image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER)
    parent = context.own(Buffer::from(given.buffer, bad_shape));
  check_memory_flags(flags);
  check_host_ptr(flags, host_ptr);
  if (parent) flags = inherit_flags(flags, parent->flags);

  const ImageRequest request(flags, format, given, bad_shape);
  const Ref<Buffer> image =
      make<Buffer>(context, parent, flags, parent ? parent->host_ptr : host_ptr,
                   std::move(properties), [&](const Buffer& object) {
                     return parent ? request.over(*parent) : request.on_its_own(object, host_ptr);
                   });
  image->pitches = parent && parent->image ? parent->pitches : request.pitches();
  return image->publish();
}

cl_mem create_image_with_properties(Context& context, const cl_mem_properties* list,
                                    cl_mem_flags flags, const cl_image_format* format,
                                    const cl_image_desc* given, void* host_ptr) {
  require(given != nullptr, CL_INVALID_IMAGE_DESCRIPTOR, "`image_desc` is NULL");
  return make_image(context, list, flags, format, *given, host_ptr, CL_INVALID_IMAGE_DESCRIPTOR);
}

cl_mem create_image(Context& context, cl_mem_flags flags, const cl_image_format* format,
                    const cl_image_desc* given, void* host_ptr) {
  return create_image_with_properties(context, nullptr, flags, format, given, host_ptr);
}

cl_mem create_image_2d(Context& context, cl_mem_flags flags, const cl_image_format* format,
                       size_t width, size_t height, size_t row_pitch, void* host_ptr) {
  return make_image(context, nullptr, flags, format,
                    {CL_MEM_OBJECT_IMAGE2D, width, height, 0, 0, row_pitch}, host_ptr,
                    CL_INVALID_IMAGE_SIZE);
}

cl_mem create_image_3d(Context& context, cl_mem_flags flags, const cl_image_format* format,
                       size_t width, size_t height, size_t depth, size_t row_pitch,
                       size_t slice_pitch, void* host_ptr) {
  require(depth > 1, CL_INVALID_IMAGE_SIZE, "the depth must be over one");
  return make_image(context, nullptr, flags, format,
                    {CL_MEM_OBJECT_IMAGE3D, width, height, depth, 0, row_pitch, slice_pitch},
                    host_ptr, CL_INVALID_IMAGE_SIZE);
}

void get_image_info(Buffer& object, cl_image_info name, size_t room, void* value, size_t* size) {
  const Reply reply{room, value, size};
  const ImageLayout& layout = image_of(object).layout();
  const unsigned spatial = dimensions_of(layout.type) - (is_array(layout.type) ? 1 : 0);
  const auto extent = [&](unsigned d, bool exists) { return exists ? layout.size[d] : 0; };
  switch (name) {
  case CL_IMAGE_FORMAT: return reply(spelled(layout.format));
  case CL_IMAGE_ELEMENT_SIZE: return reply(size_of(layout.format));
  case CL_IMAGE_ROW_PITCH: return reply(object.pitches.row);
  case CL_IMAGE_SLICE_PITCH: return reply(object.pitches.slice);
  case CL_IMAGE_WIDTH: return reply(layout.size[0]);
  case CL_IMAGE_HEIGHT: return reply(extent(1, spatial > 1));
  case CL_IMAGE_DEPTH: return reply(extent(2, spatial > 2));
  case CL_IMAGE_ARRAY_SIZE: return reply(extent(spatial, is_array(layout.type)));
  case CL_IMAGE_BUFFER: return reply(object.parent.handle());
  case CL_IMAGE_NUM_MIP_LEVELS:
  case CL_IMAGE_NUM_SAMPLES: return reply(cl_uint{0});
  default: refuse_query(name);
  }
}

} // namespace

const Image& image_of(const Buffer& object) {
  require(object.image != nullptr, CL_INVALID_MEM_OBJECT, "a buffer is not an image");
  return *object.image;
}

Image region_of(const Buffer& object, const size_t* origin, const size_t* region) {
  const Image& image = image_of(object);
  not_null(origin, "origin");
  not_null(region, "region");
  return image.part({origin[0], origin[1], origin[2]}, {region[0], region[1], region[2]});
}

Pitches runtime_pitches(ImageType type, Pitches given) {
  if (dimensions_of(type) == 3) return given;
  return {type == ImageType::image1d_array && given.slice != 0 ? given.slice : given.row};
}

Pitches opencl_pitches(ImageType type, Pitches pitches) {
  if (dimensions_of(type) == 3) return pitches;
  return {pitches.row, type == ImageType::image1d_array ? pitches.row : 0};
}

cl_mem_object_type object_type(ImageType type) {
  return image_object_types[static_cast<std::size_t>(type)];
}

void serve_images(cl_icd_dispatch& table) {
  SERVE(clGetSupportedImageFormats, get_image_formats);
  SERVE(clCreateImage, create_image);
  SERVE(clCreateImage2D, create_image_2d);
  SERVE(clCreateImage3D, create_image_3d);
  SERVE(clCreateImageWithProperties, create_image_with_properties);
  SERVE(clGetImageInfo, get_image_info);
}

} // namespace specfold::icd
