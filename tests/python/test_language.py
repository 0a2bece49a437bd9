"""OpenCL C as other drivers read it: its macros, options, versions and corners."""

import random

import numpy as np
import pytest

import specfold as sf

VERSIONS = ["CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0", "CLC++", "CLC++1.0", "CLC++2021"]
levels = pytest.mark.parametrize("level", ["-O0", "-O2"])


def run(queue, text, arrays, options=(), size=1):
    """Gives the first of `arrays` after the kernel `k` has run on them."""
    kernel = sf.load_source(text, options).build(queue.device)["k"]
    arguments = [queue.to_device(array) for array in arrays]
    queue.launch(kernel, arguments, size)
    return arguments[0].numpy()


def value_of(expression, options=(), before=""):
    text = f"{before}\n__kernel void k(__global int* out) {{ *out = {expression}; }}"
    return run(sf.Queue("cpu"), text, [np.zeros(1, np.int32)], options)[0]


@pytest.mark.parametrize("version", VERSIONS)
def test_the_macros_of_every_version_are_true(version):
    present = ["__ENDIAN_LITTLE__", "cl_khr_fp64", "cl_khr_fp16", "cl_khr_int64_base_atomics"]
    present += ["__IMAGE_SUPPORT__", "cl_khr_3d_image_writes"]
    absent = ["__EMBEDDED_PROFILE__", "__opencl_c_pipes"]
    absent += ["__opencl_c_device_enqueue", "cl_khr_mipmap_image", "cl_amd_media_ops"]
    checks = [f"#ifndef {macro}\n#error {macro}\n#endif\n" for macro in present]
    checks += [f"#ifdef {macro}\n#error {macro}\n#endif\n" for macro in absent]
    assert value_of("__OPENCL_VERSION__", [f"-cl-std={version}"], "".join(checks)) == 300


def test_a_macro_stays_true_where_a_source_calls_what_is_absent():
    text = """
        kernel void enqueues(global int* out) { *out = is_valid_event(create_user_event()); }
        #if defined(__opencl_c_device_enqueue) || defined(cl_khr_mipmap_image)
        #error
        #endif"""
    assert value_of("1", ["-cl-std=CL2.0"], text) == 1


@pytest.mark.parametrize(
    ("option", "expression", "expected"),
    [
        ('-DT="unsigned char"', "(T)-1", 255),
        ("-DT='unsigned char'", "(T)-1", 255),
        ('-D "T=unsigned char" -w', "(T)-1", 255),
        ('-w "-DT=unsigned char" "-DU=2"', "(T)-U", 254),
        ('-D"F(a,b)=((a) -b)" -DN="(3 + 4)"', "F(N, 2)", 5),
        ("-DC='a' -DSPACE=' ' -DQUOTE='\"' -DN=1", "C + SPACE + QUOTE + N", 97 + 32 + 34 + 1),
        (r"-DS=\"abc\" -DN=1", "sizeof(S) + N", 5),
        (r'-DS="\"a -b\"" -DN=1', "sizeof(S) + N", 6),
        ('-DS="no code"', "sizeof(S)", 8),
        ('-DEMPTY="" -DBARE=', "EMPTY BARE 3", 3),
        ("\t-D A=1\n-D  B=-2\r\n", "A + B", -1),
    ],
)
def test_quotes_group_as_in_other_drivers(option, expression, expected):
    assert value_of(expression, [option]) == expected


def test_a_folder_may_be_quoted(tmp_path):
    folder = tmp_path / "Jo's -kernels"
    folder.mkdir()
    (folder / "n.h").write_text("#define N 6")
    for option in (f'-I "{folder}" -w', f'-I"{folder}"', "-I" + str(folder).replace(" ", "\\ ")):
        assert value_of("N", [option], '#include "n.h"') == 6
    assert value_of("N", [f'-include "{folder}/n.h"']) == 6


@pytest.mark.parametrize(
    "options",
    [
        "-cl-single-precision-constant -cl-denorms-are-zero -cl-fp32-correctly-rounded-divide-sqrt",
        "-cl-opt-disable -cl-strict-aliasing -cl-uniform-work-group-size -cl-no-subgroup-ifp",
        "-cl-mad-enable -cl-no-signed-zeros -cl-unsafe-math-optimizations -cl-finite-math-only",
        "-cl-fast-relaxed-math -cl-no-signed-zeroes -w -Werror -cl-kernel-arg-info -g",
        "-cl-nv-verbose -cl-nv-maxrregcount=32 -cl-nv-opt-level 3 -cl-nv-arch sm_90 -nv-m64",
        "-cl-intel-greater-than-4GB-buffer-required -cl-intel-no-prera-scheduling -s /k.cl",
        "-fno-bin-llvmir -fbin-exe -save-temps=k -legacy -O5 -x clc++",
        "-cl-arm-non-uniform-work-group-size -qcom-accelerate-16-bit -cl-std=cl2.0",
    ],
)
def test_the_options_of_the_specification_and_of_vendors_are_taken(options):
    assert value_of("N", [options + " -DN=4"]) == 4


def test_mismatched_pointers_are_a_warning():
    text = "uint low(global const uchar* b) { return *b; }\n"
    text += "kernel void k(global uint* out) { *out = low(out); }"
    assert "source.cl:2:46: warning: incompatible pointer types" in sf.load_source(text).log
    assert sf.load_source(text, ["-w"]).log == ""
    assert run(sf.Queue("cpu"), text, [np.uint32([0x01020304])])[0] == 4


def test_an_error_shows_its_place_and_line():
    with pytest.raises(sf.BuildError) as failure:
        sf.load_source(
            '\n#include "a/b.h"', include_files={"a/b.h": "\n\nconstant int x = nowhere;"}
        )
    assert "from source.cl:2:\na/b.h:3:18: error:" in str(failure.value)
    assert "3 | constant int x = nowhere;" in str(failure.value)


@levels
@pytest.mark.parametrize(
    "declaration",
    [
        "inline int twice(int x)",
        "extern inline int twice(int x)",
        "static inline int twice(int x)",
        "int twice(int); inline int twice(int x)",
        "__attribute__((noinline)) inline int twice(int x)",
        "__attribute__((always_inline)) inline int twice(int x)",
        "__attribute__((overloadable)) inline int twice(int x)",
        "__attribute__((gnu_inline)) extern inline int twice(int x)",
    ],
)
def test_every_kind_of_inline_function_is_defined(declaration, level):
    assert value_of("twice(21)", [level], declaration + " { return 2 * x; }") == 42


@levels
@pytest.mark.parametrize("version", ["CL2.0", "CL3.0"])
def test_blocks_that_are_only_called(queue, version, level):
    text = """
        int (^const triple)(int) = ^(int v) { return 3 * v; };
        kernel void k(global int* out) {
          int i = get_global_id(0);
          int (^shift)(int) = ^(int v) { int (^inner)(void) = ^{ return v + i; }; return inner(); };
          out[i] = triple(shift(out[i])) + ^{ return i; }();
        }"""
    data = np.arange(40, dtype=np.int32) * 7
    got = run(queue, text, [data], [f"-cl-std={version}", level], 40)
    np.testing.assert_array_equal(got, 3 * (data + np.arange(40)) + np.arange(40))


@levels
def test_cpp_for_opencl(queue, level):
    text = """
        template <class T> struct Sum {
          T total;
          Sum(T first) : total(first) {}
          ~Sum() {}
          Sum& operator+=(T more) { total += more; return *this; }
        };
        struct Twice : Sum<int> { Twice(int v) : Sum(2 * v) {} };
        kernel void k(global int* out) {
          Twice sum(*out);
          auto add = [&](int v) { sum += v; };
          for (int v : (int[]){1, 2, 3}) add(v);
          *out = sum.total;
        }"""
    assert run(queue, text, [np.int32([10])], ["-cl-std=CLC++2021", level])[0] == 26


def test_the_macro_of_bfloat16_is_true(queue):
    if queue.device.backend == "opencl":
        pytest.skip("another driver need not have the extension")
    text = """
        #ifdef cl_intel_bfloat16_conversions
        kernel void k(global float* p) {
          ushort4 narrow = intel_convert_bfloat164_as_ushort4(vload4(0, p));
          vstore4(intel_convert_as_bfloat164_float4(narrow), 0, p);
          p[4] = intel_convert_as_bfloat16_float(intel_convert_bfloat16_as_ushort(p[4]));
        }
        #endif"""
    data = np.float32([1, -2.5, 1 + 2**-8, 1 + 3 * 2**-8, 1 + 2**-8 + 2**-20])
    assert run(queue, text, [data]).tolist() == [1, -2.5, 1, 1 + 2**-6, 1 + 2**-7]


def wide_operands():
    rng = random.Random(1)
    widths = [1, 7, 31, 32, 33, 63, 64, 65, 100, 127, 128]
    pairs = [(rng.getrandbits(a), rng.getrandbits(b) | 1 << b - 1) for a in widths for b in widths]
    return pairs + [(-x % 2**128, y) for x, y in pairs] + [(x, -y % 2**128) for x, y in pairs]


def as_words(numbers):
    return np.array([divmod(n % 2**128, 2**64)[::-1] for n in numbers], np.uint64)


def signed(number):
    return number - (number >> 127 << 128)


def truncated_quotient(x, y):
    return abs(x) // abs(y) * (-1 if (x < 0) != (y < 0) else 1)


WIDE = {
    "x / y": lambda x, y: x // y,
    "x % y": lambda x, y: x % y,
    "x % 2147483647ULL": lambda x, _: x % 2147483647,
    "sx / sy": lambda x, y: truncated_quotient(signed(x), signed(y)),
    "sx % sy": lambda x, y: signed(x) - signed(y) * truncated_quotient(signed(x), signed(y)),
    "x * y + (x >> 70)": lambda x, y: x * y + (x >> 70),
    "x << 13 | x >> 115": lambda x, _: x << 13 | x >> 115,
    "x << (y & 127) | x >> (-y & 127)": lambda x, y: x << (y & 127) | x >> (-y & 127),
    "sx < 0 ? -x : x": lambda x, _: abs(signed(x)),
    "x < y ? x : y": min,
    "x > y ? x - y : 0": lambda x, y: max(x - y, 0),
    "x + y < x ? ~0ULL : x + y": lambda x, y: min(x + y, 2**128 - 1),
    "(x & x - 1) == 0": lambda x, _: x.bit_count() <= 1,
    "__builtin_clzll(y)": lambda _, y: 128 - y.bit_length(),
    "__builtin_ctzll(y << 70 | 1ULL << 90)": lambda _, y: min(69 + (y & -y).bit_length(), 90),
    "x + y < x": lambda x, y: (x + y) >> 128,
    "(double)(x >> 1)": lambda x, _: int(float(x >> 1)),
    "(long long)(double)(sx / 2)": lambda x, _: int(float(truncated_quotient(signed(x), 2))),
    "(float)(x >> 104 << 90)": lambda x, _: x >> 104 << 90,
    "pick(x & 1ULL << 100 | y & 1)": lambda x, y: {1: 5, 2**100: 6}.get(x & 2**100 | y & 1, 7),
}


@levels
def test_long_long_has_128_bits(queue, level):
    pairs = wide_operands()
    stores = "".join(f"*out++ = {expression};" for expression in WIDE)
    text = f"""
        typedef unsigned long long wide;
        int pick(wide v) {{
          switch (v) {{ case 1: return 5; case 1ULL << 100: return 6; default: return 7; }}
        }}
        kernel void k(global wide* out, global wide* xs, global wide* ys) {{
          size_t i = get_global_id(0);
          wide x = xs[i], y = ys[i];
          long long sx = x, sy = y;
          out += i * {len(WIDE)};
          {stores}
        }}"""
    expected = as_words(function(*pair) for pair in pairs for function in WIDE.values())
    arrays = [np.zeros_like(expected), *map(as_words, zip(*pairs, strict=True))]
    got = run(queue, text, arrays, [level], len(pairs))
    for at, expression in enumerate(WIDE):
        np.testing.assert_array_equal(got[at :: len(WIDE)], expected[at :: len(WIDE)], expression)
