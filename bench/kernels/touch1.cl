// Next to no work, for timing a launch.
__kernel void touch1(__global int* out) { *out = 0; }
