import ctypes

import numpy as np
import pytest

import specfold as sf

from .drivers import driver_of


@pytest.fixture
def printed(queue, capfd):
    def printed(kernel, *arguments, size=1):
        queue.launch(kernel, list(arguments), size)
        queue.wait()
        ctypes.CDLL(None).fflush(None)
        return capfd.readouterr().out

    return printed


def test_conversions_and_vectors(queue, build, printed):
    bundle = build(
        r"""kernel void show(global int* status, int n, float x) {
              *status = printf("%d %5u|%-4x|%#o %c %s 100%%\n", -n, n, n, n, 'A' + 2, "text");
              printf("%hhd %hu %ld %lx\n", (char)(n * 5), (ushort)-n, (long)-n << 33, (ulong)-1);
              printf("%f %.2e %+08.3f %g\n", x, x, (double)x, x / 8);
              printf("%2.2v4hlf|%v2hhx|%v3ld\n",
                     (float4)(1, 2, x, 4), (uchar2)(n, 250), (long3)(1, -n, 3));
            }"""
    )
    status = queue.to_device(np.array([7], np.int32))
    assert printed(bundle["show"], status, 42, 2.5).splitlines() == [
        "-42    42|2a  |052 C text 100%",
        f"-46 65494 {-42 << 33} {'f' * 16}",
        "2.500000 2.50e+00 +002.500 0.3125",
        "1.00,2.00,2.50,4.00|2a,fa|1,-42,3",
    ]
    if driver_of(queue.device) != "Intel":  # It returns a count, as C does.
        assert status.numpy()[0] == 0


@pytest.mark.parametrize(("width", "precision"), [(9, 2), (-12, 0), (0, -1), (120, 11)])
def test_widths_and_precisions_from_arguments(queue, build, printed, width, precision):
    if queue.device.backend == "opencl":
        pytest.skip("OpenCL C does not ask other drivers for '*'")
    bundle = build(
        r"""kernel void show(int w, int p, float x) {
              printf("%*d|%-*x|%0*ld|%.*d|100%%*|", w, 5, w, 255, w, -7L, p, 3);
              printf("%.*f|%+*.*e|%*.*s|%*c|", p, x, w, p, x, w, p, "abcdef", w, 'z');
              printf("%*.*v2hlf|%d\n", w, p, (float2)(x, -x), w);
            }"""
    )
    w, p = width, "" if precision < 0 else f".{precision}"
    c_format = f"%{w}d|%-{abs(w)}x|%0{w}d|%{p}d|100%%*|%{p}f|%+{w}{p}e|%{w}{p}s|%{w}c|"
    c_format += f"%{w}{p}f,%{w}{p}f|%d\n"
    expected = c_format % (5, 255, -7, 3, 1.75, 1.75, "abcdef", "z", 1.75, -1.75, w)
    assert printed(bundle["show"], width, precision, 1.75) == expected


@pytest.mark.parametrize("x", [-1.5, 1e20, np.inf, -np.inf, np.nan])
def test_each_conversion_of_floats(queue, build, printed, x):
    if queue.device.backend == "opencl":
        pytest.skip("other drivers spell infinities as they like")
    c_format = "%F|%12.1F|%-8F|% f|%E|%#.0e|%G|%#g|%%|%i"
    bundle = build(
        f"""kernel void show(float x) {{
              printf("{c_format}|%a|%A", x, x, x, x, x, x, x, x, 3, 0.75f, 0.75f);
              printf("");
              printf("%%\\n");
            }}"""
    )
    expected = c_format % (*[float(np.float32(x))] * 8, 3)
    assert printed(bundle["show"], x) == f"{expected}|0x1.8p-1|0X1.8P-1%\n"


def test_each_work_item_that_reaches_it_prints_once(build, printed):
    bundle = build(
        r"""kernel void odd() {
              int i = get_global_id(0);
              if (i % 2) printf("<%d>\n", i);
            }"""
    )
    assert sorted(printed(bundle["odd"], size=37).split()) == sorted(
        f"<{i}>" for i in range(1, 37, 2)
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ('"%s", n', "cannot print i32 with the conversion 's'"),
        ('"%n", p', "cannot print ptr"),
        ('"%d %d", n', "fewer arguments"),
        ('"%v4d", (int2)n', "not of the length"),
    ],
)
def test_a_format_that_does_not_suit_its_arguments_is_refused(opencl, arguments, cause):
    source = opencl(f"kernel void bad(global int* p, int n) {{ printf({arguments}); }}")
    with pytest.raises(sf.BuildError, match=cause):
        source.compile("bad")
