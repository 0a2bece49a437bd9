import numpy as np

import specfold as sf

source = sf.load_source("""
    #include <specfold/constant.h>
    SPECFOLD_CONSTANT(int, exponent, 2);

    kernel void power(global float* out, global const float* in) {
      size_t i = get_global_id(0);
      float product = 1;
      for (int k = 0; k < exponent(); ++k) product *= in[i];
      out[i] = product;
    }
""")

queue = sf.Queue()  # the best device here; or "cpu", "cuda", "opencl:0"
cube = source.build(queue.device, {"exponent": 3})["power"]  # the loop is compiled away

x = queue.to_device(np.arange(5, dtype=np.float32))
out = queue.empty(5, np.float32)
queue.launch(cube, [out, x], (5,))
print(out.numpy())  # [ 0.  1.  8. 27. 64.]
