"""Variants of a kernel's code. `variants="each"` runs them in turn, so nothing here is timed."""

import numpy as np
import pytest
from differential.compare import each_variant

import specfold as sf

N = 512
SOURCE = """
typedef struct { char step; global const int* from; long offset; } Window;

kernel void sums(global long* out, Window window, int count, int2 ends, float scale) {
  const int i = get_global_id(0) + get_global_size(0) * get_global_id(1);
  long sum = window.offset + get_global_size(0) + ends.x - ends.y;
  for (int k = 0; k < count; ++k) sum += window.step * window.from[i + k];
  out[i] = sum + (int)scale;
}

kernel void sizes(global long* out) { out[get_global_id(0)] = get_local_size(0); }

kernel void widths(global float* out, global const float* in, int count) {
  float sum = 0;
  for (int k = 0; k < count; ++k) sum += sub_group_reduce_add(in[get_global_id(0) + k]);
  out[get_global_id(0)] = sum + get_max_sub_group_size();
}

kernel void moves(global float* out, global const float* in, float factor, int count) {
  float kept[2] = {in[2 * get_global_id(0)], in[2 * get_global_id(0) + 1]};
  for (int k = 0; k < count; ++k) kept[k] *= factor;
  vstore2(vload2(0, kept), get_global_id(0), out);
}
"""


@pytest.fixture
def build(device, opencl):
    if device.backend == "opencl":
        pytest.skip("a driver's code has no variants")
    source = opencl(SOURCE, options=("-cl-std=CL2.0",))
    return lambda name, **options: source.build(device, **{"variants": "each"} | options)[name]


def bits_of_each(queue, kernel, shape, dtype, arguments, *sizes):
    def run():
        out = queue.zeros(shape, dtype)
        queue.launch(kernel, [out, *arguments], *sizes)
        return out.numpy()

    return dict(each_variant(kernel, run))


@pytest.mark.parametrize("size", [(N,), (67, 259), (1 << 20,)])
def test_each_variant_is_right(queue, build, size):
    items = int(np.prod(size))
    data = np.arange(items + 3, dtype=np.int32)
    arguments = [(-3, queue.to_device(data), 1 << 40), 3, (7, 2), 2.5]
    results = bits_of_each(queue, build("sums"), items, np.int64, arguments, size)
    expected = (1 << 40) + size[0] + 5 + 2 - 3 * (data[:-3] + data[1:-2] + data[2:-1]).astype("i8")
    for variant, got in results.items():
        np.testing.assert_array_equal(got, expected, variant)
    folded = (
        "folded window[0] = -3, window[2] = 1099511627776, count = 3, ends[0] = 7, ends[1] = 2, "
        f"scale = 2.5, range = {'x'.join(map(str, size))}"
    )
    assert folded in results
    assert any("unrolling" in variant for variant in results)
    assert f"{folded}; draft" in results


@pytest.mark.parametrize(("name", "group"), [("sums", 64), ("sizes", None)])
def test_a_group_size_that_is_given_or_seen_stays(queue, build, name, group):
    items = 1 << 17
    arguments = [(1, queue.zeros(items, np.int32), 0), 1, (0, 0), 0.0] * (name == "sums")
    results = bits_of_each(queue, build(name), items, np.int64, arguments, items, group)
    assert len(results) > 1
    assert not any("group size" in variant for variant in results)


def test_a_free_group_size_is_varied(queue, build):
    arguments = [(1, queue.zeros(1 << 17, np.int32), 0), 1, (0, 0), 0.0]
    results = bits_of_each(queue, build("sums"), 1 << 17, np.int64, arguments, 1 << 17)
    assert any("group size" in variant for variant in results)


def test_sub_groups_keep_their_size(queue, build):
    data = queue.to_device(np.random.default_rng(0).random(N + 3, np.float32))
    first, *others = bits_of_each(queue, build("widths"), N, "f4", [data, 3], N, 64).values()
    assert others
    assert all(other.tobytes() == first.tobytes() for other in others)


def test_a_copied_nan_keeps_its_bits_and_a_computed_one_is_always_the_same(queue, build):
    nans = np.uint32(0xFFC12345) - np.arange(2 * N, dtype=np.uint32)
    arguments = [queue.to_device(nans.view(np.float32)), 1.0, 1]
    results = bits_of_each(queue, build("moves"), 2 * N, np.float32, arguments, N)
    for got in results.values():
        assert got[1::2].tobytes() == nans[1::2].tobytes()
        assert np.isnan(got).all()
        assert got.tobytes() == results[""].tobytes()


def test_the_option_and_the_variable_turn_them_off(queue, build, monkeypatch):
    def count(**options):
        return len(bits_of_each(queue, build("sizes", **options), N, np.int64, [], N))

    monkeypatch.setenv("SPECFOLD_VARIANTS", "each")
    assert count(variants="automatic") > 1
    assert count(variants="off") == 1
    monkeypatch.setenv("SPECFOLD_VARIANTS", "off")
    assert count(variants="automatic") == 1
    monkeypatch.setenv("SPECFOLD_VARIANTS", "sometimes")
    with pytest.raises(sf.InvalidError, match="on, off or each, not 'sometimes'"):
        count(variants="automatic")
    with pytest.raises(sf.InvalidError, match="'automatic', 'off' or 'each'"):
        count(variants="sometimes")


def test_a_process_may_fork_and_exit_while_a_variant_compiles(python):
    script = """
        import glob, os, sys, warnings
        import numpy as np, specfold as sf
        source = sf.load_source('''kernel void k(global float* out, int n) {
          float x = get_global_id(0);
          for (int i = 0; i < n; ++i) x = sin(x) + pow(x, 0.25f) + tan(x * x) * 1e-9f;
          out[get_global_id(0)] = x;
        }''')
        queue = sf.Queue("cpu")
        kernel, out = source.build(queue.device)["k"], np.zeros(1 << 14, np.float32)

        def name_of(path):
            try:
                return open(path).read()
            except OSError:
                return ""

        def run_until_compiling():
            while "specfold-tuner\\n" not in map(name_of, glob.glob("/proc/self/task/*/comm")):
                queue.launch(kernel, [out, 20], len(out)).wait()
            return out.tobytes()

        first = run_until_compiling()
        warnings.simplefilter("ignore")
        if os.fork() == 0:
            sys.exit(run_until_compiling() != first)
        print(os.wait()[1])
    """
    assert python(script, SPECFOLD_CACHE="off", SPECFOLD_VARIANTS="on") == "0\n"


DRAFTED = """
    import os, sys, warnings
    import numpy as np, specfold as sf
    source = sf.load_source('''kernel void k(global int* out, int n) {
      for (int i = 0; i < n; ++i) out[get_global_id(0)] += i * get_global_id(0);
    }''')
    queue = sf.Queue(sys.argv[1])
    kernel = source.build(queue.device)["k"]

    def is_right(n):
        out = queue.zeros(256, np.int32)
        queue.launch(kernel, [out, n], 256, 64)
        return (out.numpy() == n * (n - 1) // 2 * np.arange(256)).all()
"""


def test_a_kernel_that_ran_once_is_cached_for_any_arguments(python, device, tmp_path):
    def launch_once(n, then=""):
        script = f"{DRAFTED}\n    assert is_right({n})\n    {then}"
        return python(script, device.id, SPECFOLD_CACHE=tmp_path, SPECFOLD_VARIANTS="on")

    launch_once(5)
    assert launch_once(9, "print(sf.cache_statistics().misses)") == "0\n"


def test_the_first_code_goes_to_the_cache_that_was_named_at_the_launch(python, tmp_path):
    script = f"""{DRAFTED}
    os.environ["SPECFOLD_CACHE"] = sys.argv[2]
    queue.launch(kernel, [queue.empty(256, np.int32), 0], 256, 64)
    os.environ["SPECFOLD_CACHE"] = "off"
    sf.cache_statistics()
    os.environ["SPECFOLD_CACHE"] = sys.argv[2]
    print(sf.disk_cache_info().entries)
    """
    assert python(script, "cpu", tmp_path, SPECFOLD_CACHE="off", SPECFOLD_VARIANTS="on") == "1\n"


def test_a_child_may_launch_while_the_first_code_is_on_its_way(python):
    script = f"""{DRAFTED}
    assert is_right(5)
    warnings.simplefilter("ignore")
    if os.fork() == 0:
        sys.exit(not is_right(9))
    print(os.wait()[1], is_right(7), sf.cache_statistics().misses)
    """
    assert python(script, "cpu", SPECFOLD_CACHE="off", SPECFOLD_VARIANTS="on") == "0 True 1\n"
