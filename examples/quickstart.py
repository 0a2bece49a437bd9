import numpy as np

import specfold as sf

source = sf.load_source("""
    int __attribute__((overloadable, const)) __spirv_SpecConstant(int id, int fallback);

    kernel void power(global float* out, global const float* in) {
      size_t i = get_global_id(0);
      float product = 1;
      for (int k = 0; k < __spirv_SpecConstant(0, 2); ++k) product *= in[i];
      out[i] = product;
    }
""")

queue = sf.Queue()  # the best device here; or "cpu", "cuda", "opencl:0"
cube = source.build(queue.device, {0: 3})["power"]  # the loop becomes two multiplications

x = queue.to_device(np.arange(5, dtype=np.float32))
out = queue.empty(5, np.float32)
queue.launch(cube, [out, x], (5,))
print(out.numpy())  # [ 0.  1.  8. 27. 64.]
