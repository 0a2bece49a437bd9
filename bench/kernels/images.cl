constant sampler_t nearest = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
constant sampler_t bordered = CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
constant sampler_t smooth = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

kernel void resize(write_only image2d_t out, read_only image2d_t in) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  const float2 place = (convert_float2(at) + 0.5f) / convert_float2(get_image_dim(out));
  write_imagef(out, at, read_imagef(in, smooth, place));
}

// One pass, along a row or down a column.
kernel void blur(write_only image2d_t out, read_only image2d_t in, constant float* weights,
                 int radius, int dx, int dy) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  float4 sum = 0;
  for (int i = -radius; i <= radius; ++i)
    sum += weights[i + radius] * read_imagef(in, nearest, at + i * (int2)(dx, dy));
  write_imagef(out, at, sum);
}

kernel void rotation(write_only image2d_t out, read_only image2d_t in, float cosine, float sine) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  const float2 centre = convert_float2(get_image_dim(in)) * 0.5f;
  const float2 p = convert_float2(at) + 0.5f - centre;
  const float2 place = (float2)(cosine * p.x - sine * p.y, sine * p.x + cosine * p.y) + centre;
  write_imagef(out, at, read_imagef(in, bordered, place));
}

kernel void lookup(write_only image2d_t out, read_only image2d_t in, read_only image3d_t table) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  const float side = get_image_width(table);
  const float4 color = read_imagef(in, nearest, at);
  write_imagef(out, at, read_imagef(table, smooth, (color * (side - 1) + 0.5f) / side));
}
