"""SYCL device code on every device: each way in, composite constants and the rules of bundles."""

import ctypes
import itertools
import shutil
import struct

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sycl_files import FIXTURES, Module, post_link

import specfold as sf

EXPECTED = FIXTURES / "expected"


class Inner(ctypes.Structure):
    _fields_ = [("tag", ctypes.c_byte), ("weight", ctypes.c_double)]


class Config(ctypes.Structure):
    _fields_ = [
        ("count", ctypes.c_int),
        ("inner", Inner),
        ("taps", ctypes.c_float * 3),
        ("enabled", ctypes.c_bool),
    ]


DEFAULTS = {
    "Scalars": [3, 1, -7, 0.25],
    "Nested": [2, 1, 0.5, 1, 2, 3, 1, 3],
    "Aligned": [4, 5, 6],
    "Plain": [1],
}
VALUES = {
    "radius": -9,
    "flag": False,
    "bias": 300,
    "gain": 1e100,
    "config": Config(7, Inner(-3, 2.5), (4, 5, 6), False),
    "wide": (-1, 2**40, 100),
}
ECHOES = {
    "Scalars": [-9, 0, 300, 1e100],
    "Nested": [7, -3, 2.5, 4, 5, 6, 0, -9],
    "Aligned": [-1, 2**40, 100],
    "Plain": [1],
}


def echo(queue, bundle, name):
    out = queue.zeros(len(DEFAULTS[name]), np.float64)
    queue.launch(bundle[name], [out], 1)
    return out.numpy().tolist()


def echo_all(queue, bundle):
    return {name: echo(queue, bundle, name) for name in DEFAULTS}


def echo_bytes(queue, kernel, size):
    out = queue.zeros(size, np.uint8)
    queue.launch(kernel, [out], 1)
    return out.numpy().tobytes()


def kernels_built():
    statistics = sf.cache_statistics()
    return statistics.misses + statistics.disk_hits


@pytest.mark.parametrize(
    ("path", "flags"),
    [
        ("constants.bc", None),
        ("constants_O0.bc", None),
        ("linked.bc", None),
        ("expected/constants.source.native/out_0.spv", None),
        ("expected/constants_O0.source.native/out_0.spv", None),
        ("emulated/constants.bc", None),
        ("emulated/constants_O0.bc", None),
        ("linked.bc", "-split=kernel -spec-const=native"),
        ("linked.bc", "-split=source -spec-const=emulation -spirv"),
        ("constants.bc", "-split=kernel -spec-const=emulation"),
        ("constants.bc", "-split=kernel"),
        ("constants_O0.bc", "-split=kernel -spec-const=native -spirv"),
        ("constants_O0.bc", "-split=source -spec-const=emulation -S"),
    ],
)
def test_kernels_echo_defaults_then_values(queue, path, flags, tmp_path):
    source = sf.load(
        post_link(FIXTURES / path, tmp_path, *flags.split()) if flags else FIXTURES / path
    )
    assert source.native_specialization_constant == ("emulat" not in f"{path} {flags}")
    assert echo_all(queue, source.build(queue.device)) == DEFAULTS
    assert echo_all(queue, source.build(queue.device, VALUES)) == ECHOES


@pytest.mark.parametrize("stem", ["constants", "constants_O0"])
def test_dpcpps_emulated_spirv(queue, stem):
    source = sf.load(FIXTURES / "emulated" / f"{stem}.spv")
    assert echo_all(queue, source.build(queue.device)) == DEFAULTS
    # Here the padding at the end of `wide` cannot be told from a member.
    values = VALUES | {"wide": struct.pack("hqb15x", *VALUES["wide"])}
    assert echo_all(queue, source.build(queue.device, values)) == ECHOES


def test_a_table_can_be_moved(queue, tmp_path):
    (tmp_path / "old").mkdir()
    post_link(FIXTURES / "constants.bc", tmp_path / "old", "-spec-const=native")
    source = sf.load((tmp_path / "old").rename(tmp_path / "new") / "out.table")
    assert echo(queue, source.build(queue.device), "Aligned") == DEFAULTS["Aligned"]


def test_reflection_of_composites():
    constants = sf.load(FIXTURES / "linked.bc").constants
    assert sorted(constant.name for constant in constants) == sorted([*VALUES, "terms"])
    assert constants["config"].type == "{i32, {i8, f64}, [3 x f32], i8}"
    assert [leaf.offset for leaf in constants["config"].layout.leaves] == [0, 8, 16, 24, 28, 32, 36]
    assert (constants["wide"].size, constants["wide"].default) == (32, (4, 5, 6))
    assert sorted(constants["radius"].kernels) == ["_ZTS6Nested", "_ZTS7Scalars"]


def test_a_kernel_named_inside_a_function_goes_by_that_name(tmp_path):
    module = Module().kernel("_ZTSZ4mainE5Local").kernel("_ZTSZ4mainE4TileIN2ns1TEE")
    module.kernel("_ZTSZZ4mainENKUlRN4sycl3_V17handlerEE_clES2_E7InGroup").kernel("_ZTSN2ns1KE")
    assert list(sf.load(module.save(tmp_path)).kernels) == [
        "Local",
        "Tile<ns::T>",
        "InGroup",
        "ns::K",
    ]


def test_a_bare_modules_composites_are_set_whole(queue, tmp_path):
    source = sf.load(shutil.copy(EXPECTED / "constants.source.native" / "out_0.spv", tmp_path))
    bundle = source.build(queue.device, {"Config": VALUES["config"], "Wide": VALUES["wide"]})
    assert echo(queue, bundle, "Nested") == [*ECHOES["Nested"][:-1], 3]
    assert echo(queue, bundle, "Aligned") == ECHOES["Aligned"]


@pytest.mark.parametrize("split", [None, "source", "kernel"])
def test_changing_a_constant_rebuilds_its_readers_alone(queue, split, tmp_path):
    path = FIXTURES / "constants.bc"
    source = sf.load(
        post_link(path, tmp_path, f"-split={split}", "-spec-const=rt") if split else path
    )
    echo_all(queue, source.build(queue.device))
    changed = source.build(
        queue.device, {"config": (len(str(tmp_path)), 0, hash(tmp_path), 0, 0, 0, 0)}
    )
    rebuilt = []
    for name in DEFAULTS:
        before = kernels_built()
        echo(queue, changed, name)
        rebuilt += [name] * (kernels_built() - before)
    assert rebuilt == ["Nested"]


@pytest.fixture(params=["native", "emulation"])
def lower(request, tmp_path):
    flag = f"-spec-const={request.param}"
    return lambda module: sf.load(post_link(module.save(tmp_path), tmp_path, flag, "-spirv"))


def test_padding_inside_and_after_members(queue, lower):
    tail = "{ i8, i64, i8 }"
    module = Module().constant("tail", tail, "{ i8 1, i64 2, i8 3 }")
    module.constant("nest", f"{{ i16, {tail} }}", f"{{ i16 4, {tail} {{ i8 5, i64 6, i8 7 }} }}")
    module.constant("last", "i32", 8)
    module.kernel("k", module.echo("tail") + module.echo("nest", 24) + module.echo("last", 56))
    source = lower(module)
    for values, leaves in [
        ({}, range(1, 9)),
        ({"tail": (11, 12, 13), "nest": (14, 15, 16, 17), "last": 18}, range(11, 19)),
    ]:
        data = echo_bytes(queue, source.build(queue.device, values)["k"], 60)
        assert struct.unpack("<b7xqb7x h6xb7xqb7x i", data) == tuple(leaves)


def test_junk_in_padding_changes_neither_result_nor_code(queue, lower):
    module = Module().constant(
        "c",
        "{ i16, [14 x i8], i32, i8, [11 x i8] }",
        "{ i16 1, [14 x i8] undef, i32 2, i8 3, [11 x i8] undef }",
    )
    source = lower(module.kernel("k", module.echo("c")))
    assert source.constants["c"].default == (1, 2, 3)
    built = []
    for junk in b"\x00", b"\xa5":
        value = struct.pack("<h14sib11s", 7, junk * 14, 8, 9, junk * 11)
        data = echo_bytes(queue, source.build(queue.device, {"c": value})["k"], 32)
        assert struct.unpack("<h14xib11x", data) == (7, 8, 9)
        built.append(kernels_built())
    assert built[0] == built[1]


def test_bools_alone_and_between_wider_members(queue, lower):
    module = Module().constant("no", "i1", 0).constant("yes", "i1", 1)
    module.constant("mixed", "{ i32, i8, i8, i16 }", "{ i32 -1, i8 1, i8 0, i16 -1 }")
    module.kernel("k", module.echo("mixed") + module.echo("no", 8) + module.echo("yes", 9))
    source = lower(module)
    flipped = {"no": True, "yes": False, "mixed": (-1, False, True, -1)}
    for values, expected in ({}, "ffffffff0100ffff0001"), (flipped, "ffffffff0001ffff0100"):
        assert echo_bytes(queue, source.build(queue.device, values)["k"], 10).hex() == expected
    with pytest.raises(sf.InvalidError, match="'yes'"):
        source.set_specialization_constant("yes", b"\x01\x00\x00\x00")


def test_emulated_constants_of_every_size_in_every_order(queue, tmp_path):
    module, values, names = Module(), {}, []
    for case, widths in enumerate(itertools.permutations([8, 16, 32, 64])):
        for width in widths:
            module.constant(f"c{case}w{width}", f"i{width}", 0)
            values[f"c{case}w{width}"] = bytes(range(case + width, case + width + width // 8))
            names.append(f"c{case}w{width}")
    body = "".join(module.echo(name, 8 * i, "%buffer") for i, name in enumerate(names))
    cast = "%buffer = addrspacecast ptr addrspace(1) %raw to ptr addrspace(4)\n"
    module.kernel("k", cast + body, ", ptr addrspace(1) %raw")
    source = sf.load(post_link(module.save(tmp_path), tmp_path, "-spec-const=emulation"))
    data = echo_bytes(queue, source.build(queue.device, values)["k"], 8 * len(names))
    assert data == b"".join(values[name].ljust(8, b"\0") for name in names)


def test_a_default_of_another_type_and_a_vector(queue, lower):
    module = Module().constant(
        "table", "{ [4 x i16] }", "<{ i16 1, [3 x i16] zeroinitializer }>", "<{ i16, [3 x i16] }>"
    )
    module.constant("v", "<3 x float>", "[float 1.0, float 2.0, float 3.0]", "[3 x float]")
    source = lower(module.kernel("k", module.echo("table") + module.echo("v", 16)))
    for values, expected in [
        ({}, (1, 0, 0, 0, 1, 2, 3)),
        ({"table": (4, 5, 6, 7), "v": (8, 9, 10)}, (4, 5, 6, 7, 8, 9, 10)),
    ]:
        data = echo_bytes(queue, source.build(queue.device, values)["k"], 32)
        assert struct.unpack("4h8x3f4x", data) == expected


def test_a_private_array_sized_by_a_constant(queue, tmp_path):
    module = Module().constant("length", "i32", 4)
    pointers = "ptr addrspace(4), " * 3
    module.add(f"declare ptr @llvm.sycl.alloca.p0.p4.p4.p4.i32({pointers}i32, i64)")
    module.kernel(
        "k",
        f"""entry:
        %array = call ptr @llvm.sycl.alloca.p0.p4.p4.p4.i32(
            {module.operands("length")}, i32 0, i64 4)
        %length = call {module.types["length"][1]}({module.operands("length")})
        br label %fill
        fill:
        %i = phi i32 [0, %entry], [%next, %fill]
        %next = add i32 %i, 1
        %at = getelementptr i32, ptr %array, i32 %i
        store i32 %next, ptr %at
        %more = icmp slt i32 %next, %length
        br i1 %more, label %fill, label %done
        done:
        %index = load i32, ptr addrspace(1) %out
        %chosen = getelementptr i32, ptr %array, i32 %index
        %value = load i32, ptr %chosen
        store i32 %value, ptr addrspace(1) %out""",
    )
    source = sf.load(module.save(tmp_path))
    for length in 1, 256:
        out = queue.to_device(np.int32([length - 1]))
        queue.launch(source.build(queue.device, {"length": length})["k"], [out], 1)
        assert out.numpy()[0] == length


def test_a_kernel_without_a_spirv_form_does_not_spoil_its_neighbour(queue, tmp_path):
    module = Module().constant("c", "i32", 5).kernel("bad", 'call void asm "nop", ""()')
    bundle = sf.load(module.kernel("good", module.echo("c")).save(tmp_path)).build(queue.device)
    assert echo_bytes(queue, bundle["good"], 4) == struct.pack("i", 5)
    with pytest.raises(sf.Error, match=r"'bad'.*inline assembly"):
        echo_bytes(queue, bundle["bad"], 4)


LLVM_SCALARS = {"i1": "i8", "i2": "i16", "i4": "i32", "i8": "i64", "f4": "float", "f8": "double"}


def record(members, align):
    return np.dtype([(f"m{i}", member) for i, member in enumerate(members)], align=align)


def structs(members):
    arrays = st.tuples(members, st.integers(1, 3)).map(lambda pair: np.dtype((pair[0], (pair[1],))))
    return st.builds(record, st.lists(members | arrays, min_size=1, max_size=4), st.booleans())


def llvm_type(dtype):
    if dtype.subdtype:
        return f"[{dtype.shape[0]} x {llvm_type(dtype.base)}]"
    if not dtype.names:
        return LLVM_SCALARS[dtype.str[1:]]
    members = ", ".join(llvm_type(dtype[name]) for name in dtype.names)
    return f"{{ {members} }}" if dtype.isalignedstruct else f"<{{ {members} }}>"


def leaf_values(data, dtype):
    def visit(value):
        if value.ndim:
            return [leaf for item in value for leaf in visit(item)]
        if value.dtype.names:
            return [leaf for name in value.dtype.names for leaf in visit(value[name])]
        return [value.item()]

    return visit(np.frombuffer(data, dtype))


@settings(max_examples=8, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(
        structs(
            st.recursive(st.sampled_from(list(LLVM_SCALARS)).map(np.dtype), structs, max_leaves=5)
        ),
        min_size=3,
        max_size=6,
    ),
    st.randoms(use_true_random=True),
)
def test_random_nested_structs_are_read_back(queue, lower, dtypes, generator):
    starts = np.cumsum([0] + [dtype.itemsize for dtype in dtypes])
    module, values = Module(), {}
    for i, dtype in enumerate(dtypes):
        module.constant(f"c{i}", llvm_type(dtype), "zeroinitializer")
        # No byte is high enough to make a NaN, and the padding gets junk too.
        values[f"c{i}"] = bytes(generator.randrange(1, 120) for _ in range(dtype.itemsize))
    source = lower(module.kernel("k", "".join(map(module.echo, values, starts))))
    expected = {
        name: leaf_values(values[name], dtype) for name, dtype in zip(values, dtypes, strict=False)
    }
    given_as = {name: generator.choice([values[name], expected[name]]) for name in values}
    data = echo_bytes(queue, source.build(queue.device, given_as)["k"], starts[-1])
    for name, dtype, start in zip(values, dtypes, starts, strict=False):
        assert leaf_values(data[start : start + dtype.itemsize], dtype) == expected[name]


def test_queries_of_a_bundle(device):
    source = sf.load(FIXTURES / "constants.bc")
    for bundle in source, source.build(device):
        assert bundle.contains_specialization_constants
        assert bundle.native_specialization_constant
        assert bundle.has_specialization_constant("config")
        assert bundle.has_specialization_constant(source.constants["config"].raw_name)
        assert not bundle.has_specialization_constant("terms")
        assert bundle.get_specialization_constant("bias") == -7
    plain = sf.load(EXPECTED / "groups.source.native" / "out_1.spv")
    assert not plain.contains_specialization_constants
    assert not plain.native_specialization_constant


def test_the_last_value_wins_and_freezes_at_build(queue):
    source = sf.load(FIXTURES / "constants.bc")
    source.set_specialization_constant("wide", (1, 1, 1))
    source.set_specialization_constant("wide", (7, 8, 9))
    bundle = source.build(queue.device)
    source.set_specialization_constant("wide", (2, 2, 2))
    assert bundle.get_specialization_constant("wide") == (7, 8, 9)
    assert source.get_specialization_constant("wide") == (2, 2, 2)
    assert echo(queue, bundle, "Aligned") == [7, 8, 9]


def test_joined_bundles_keep_their_values_apart(queue):
    constants, groups = sf.load(FIXTURES / "constants.bc"), sf.load(FIXTURES / "groups.bc")
    constants.set_specialization_constant("radius", 11)
    joined = sf.join([constants, groups, constants])
    assert len(joined.kernels) == 9
    joined.set_specialization_constant("terms", 2)  # Its SpecId is that of `radius`.
    assert echo(queue, joined.build(queue.device), "Scalars")[0] == 11
    built = sf.join([constants.build(queue.device), groups.build(queue.device, {"terms": 6})])
    assert [built.get_specialization_constant(name) for name in ("radius", "terms")] == [11, 6]


@pytest.mark.parametrize("origin", ["bitcode", "DPC++'s SPIR-V"])
def test_groups_match_numpy(queue, origin):
    parts = sorted((EXPECTED / "groups.source.native").glob("*.spv"))
    source = (
        sf.load(FIXTURES / "groups.bc") if origin == "bitcode" else sf.join(map(sf.load, parts))
    )
    bundle = source.build(queue.device, {"terms": 6})
    x = np.random.default_rng(0).random(1024, np.float32)
    data, out, count = queue.to_device(x), queue.zeros(1024, np.float32), queue.zeros(1, np.int32)

    queue.launch(bundle["GroupSum"], [out, data], 1024, 64)
    np.testing.assert_allclose(out.numpy(), x.reshape(-1, 64).sum(1).repeat(64), rtol=1e-5)

    queue.launch(bundle["SubGroupScan"], [out, data], 1024, 64)
    # A scan less its first term is zero at the start of each sub-group, whose size is the device's.
    rows = x.reshape(np.count_nonzero(out.numpy() == 0), -1)
    np.testing.assert_allclose(out.numpy(), (rows.cumsum(1) - rows[:, :1]).ravel(), atol=1e-4)

    queue.launch(bundle["CountAbove"], [data, count], 1024, 64)
    assert count.numpy()[0] == np.count_nonzero(x > 0.5)

    queue.launch(bundle["Series"], [data, out, (2.0, 1, 0.25)], 1000)
    series = sum(np.sin(n * x[:1000].astype(float)) / n for n in range(1, 7))
    np.testing.assert_allclose(out.numpy()[:1000], 0.25 - 2 * series, atol=1e-5)
