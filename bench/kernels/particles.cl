#include "spec.h"

// Code written in float4: particles fall towards a few attractors for one time step.
__kernel void particles(__global float4* out, __global const float4* position,
                        __global const float4* velocity, __global const float4* attractors) {
  const int count = SPEC_INT(0, 1);
  const float step = SPEC_FLOAT(1, 1.0f);
  const size_t i = get_global_id(0);
  const float4 p = position[i];
  float4 v = velocity[i];
  for (int a = 0; a < count; ++a) {
    const float4 towards = attractors[a] - p;
    v = v + towards * (step / (dot(towards, towards) + 0.1f));
  }
  out[i] = p + v * step;
}
