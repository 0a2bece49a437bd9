"""What is special to the OpenCL back end. The behaviour suite covers the rest."""

import ctypes.util

import numpy as np
import pytest

import specfold as sf

SOURCE = """
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef struct { global int* target; } Indirect;
kernel void indirect(Indirect to, global const int* from) { *to.target = *from + 1; }
kernel void halves(global half* data) { data[0] = data[1] * data[2]; }
kernel void widen(global float* out, global const half* in) { *out = vload_half(0, in); }
kernel void sample(read_only image2d_t image, global float* to) { *to = get_image_width(image); }
"""


@pytest.fixture(autouse=True)
def only_opencl(request):
    if "device" in request.fixturenames and request.getfixturevalue("device").backend != "opencl":
        pytest.skip("not an OpenCL device")


def test_shared_virtual_memory_serves_too(python, opencl, tmp_path, device):
    module = tmp_path / "module.spv"
    module.write_bytes(opencl(SOURCE, options=["-cl-std=CL2.0"]).split()[0].binary)
    script = """
        import sys
        import numpy as np
        import specfold as sf

        queue = sf.Queue(sys.argv[2])
        kernel = sf.load(sys.argv[1]).build(queue.device)["indirect"]
        for kind in ("device", "shared", "host"):
            out, text = queue.zeros(2, np.int32, kind), queue.empty(6, np.uint8, kind)
            queue.launch(kernel, [[out], queue.to_device(np.int32([41]), kind)], 1)
            queue.fill(text, b"abc")
            print(out.numpy(), text.numpy().tobytes())
    """
    output = python(script, module, device.id, SPECFOLD_OPENCL_MEMORY="svm")
    assert output == "[42  0] b'abcabc'\n" * 3


def test_a_missing_feature_is_named_and_spoils_no_neighbour(opencl, queue):
    bundle = opencl(SOURCE, options=["-cl-std=CL2.0"]).build(queue.device)
    data, out = queue.to_device(np.float16([1.5, 2, 3])), queue.empty(1, np.float32)
    image = sf.Queue("cpu").empty_image((2, 2), np.float32)
    with pytest.raises(sf.UnsupportedError, match=rf"(?i)'sample' for {queue.device.id}.*image"):
        queue.launch(bundle["sample"], [image, out], 1)
    if not queue.device.has_fp16:
        with pytest.raises(sf.UnsupportedError, match=rf"'halves' for {queue.device.id}.*fp16"):
            queue.launch(bundle["halves"], [data], 1)
    queue.launch(bundle["widen"], [out, data], 1)
    assert out.numpy() == 1.5


def test_a_loader_without_drivers_says_so(python, tmp_path):
    script = "import specfold; print(dict(specfold.unavailable_devices())['opencl'])"
    reason = python(script, OCL_ICD_VENDORS=tmp_path, OCL_ICD_FILENAMES="")
    assert "finds no driver" in reason or "no OpenCL loader" in reason


def test_a_driver_that_does_not_load_is_listed_with_the_reason(python, tmp_path):
    if ctypes.util.find_library("OpenCL") is None:
        pytest.skip("there is no OpenCL loader")
    (tmp_path / "gone.icd").write_text(f"{tmp_path}/libgone.so\n")
    script = "import specfold; print(*specfold.unavailable_devices())"
    assert "libgone.so: cannot open" in python(script, OCL_ICD_VENDORS=tmp_path)
