"""An ordinary PyOpenCL program, which draws the Mandelbrot set on the first platform it finds."""

import time

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void escape_time(global int* steps, int limit) {
  const size_t x = get_global_id(0), y = get_global_id(1);
  const float re = -2.2f + 3.0f * x / get_global_size(0);
  const float im = -1.2f + 2.4f * y / get_global_size(1);
  float a = 0.0f, b = 0.0f;
  int step = 0;
  for (; step < limit && a * a + b * b <= 4.0f; ++step) {
    const float next = a * a - b * b + re;
    b = 2.0f * a * b + im;
    a = next;
  }
  steps[y * get_global_size(0) + x] = step;
}
"""
WIDTH, HEIGHT, LIMIT = 1152, 640, 256


def main() -> None:
    platform = cl.get_platforms()[0]
    device = platform.get_devices()[0]
    context = cl.Context([device])
    queue = cl.CommandQueue(context)
    kernel = cl.Kernel(cl.Program(context, SOURCE).build(), "escape_time")
    steps = np.empty((HEIGHT, WIDTH), np.int32)
    buffer = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, steps.nbytes)

    times = []
    for _ in range(3):
        start = time.perf_counter()
        kernel(queue, (WIDTH, HEIGHT), None, buffer, np.int32(LIMIT)).wait()
        times.append(time.perf_counter() - start)
    cl.enqueue_copy(queue, steps, buffer)

    for row in np.log2(steps[16::32, 8::16]).astype(int):
        print("".join("  .:-=+*@"[shade] for shade in row).rstrip())
    print(f"Platform: {platform.name}, on {device.name}")
    print(f"{WIDTH} x {HEIGHT} points in {1e3 * min(times):.1f} ms")
    print(f"Area of the set: {(steps == LIMIT).mean() * 3.0 * 2.4:.2f}")


if __name__ == "__main__":
    main()
