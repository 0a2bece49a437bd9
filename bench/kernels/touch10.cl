// Next to no work, for timing a launch with many arguments.
__kernel void touch10(__global int* out, int a, int b, int c, int d, int e, int f, int g, int h,
                      int i) {
  *out = a + b + c + d + e + f + g + h + i;
}
