"""The post-link command: what it writes, beside what DPC++'s tool wrote, and what it refuses."""

import random
import shutil
import struct
import subprocess

import pytest
from sycl_files import (
    DROP_IN,
    FIXTURES,
    PADDING,
    Module,
    encode_array,
    post_link,
    read_properties,
    read_table,
    run_post_link,
)

import specfold as sf

CONSTANTS = FIXTURES / "constants.bc"
EXPECTED = sorted((FIXTURES / "expected").iterdir())


def contents(table):
    return sorted((image.symbols, image.sets) for image in read_table(table))


def symbols(table):
    return [image.symbols for image in read_table(table)]


@pytest.mark.parametrize("expected", EXPECTED, ids=lambda folder: folder.name)
def test_same_images_and_properties_as_dpcpp(expected, tmp_path):
    stem, split, mode = expected.name.split(".")
    table = post_link(FIXTURES / f"{stem}.bc", tmp_path, f"-split={split}", f"-spec-const={mode}")
    assert contents(table) == contents(expected / "out.table")


@pytest.mark.parametrize(
    ("mode", "gain", "cfg", "defaults"),
    [
        ("native", [(0, 0, 2)], [(1, 0, 4), (2, 4, 1), (PADDING, 5, 3)], "03000500000002000000"),
        ("emulation", [(0, 0, 2), (PADDING, 2, 2)], [(1, 0, 8)], "030000000500000002000000"),
    ],
)
def test_descriptors_and_defaults(mode, gain, cfg, defaults, tmp_path):
    module = Module().constant("gain", "i16", 3).constant("cfg", "{ i32, i8 }", "{ i32 5, i8 2 }")
    module.kernel("k", module.echo("gain") + module.echo("cfg", 8))
    [image] = read_table(post_link(module.save(tmp_path), tmp_path, f"-spec-const={mode}"))
    assert image.descriptors == {"gain": gain, "cfg": cfg}
    assert image.sets["specialization constants default values"]["all"].hex() == defaults


def test_undefined_members_are_padding_and_use_up_an_id(tmp_path):
    module = Module().constant(
        "c",
        "<{ i16, [2 x i8], i32, [8 x i8] }>",
        "<{ i16 1, [2 x i8] undef, i32 2, [8 x i8] undef }>",
    )
    module.kernel("k", module.echo("c"))
    [image] = read_table(post_link(module.save(tmp_path), tmp_path, "-spec-const=native"))
    assert image.descriptors == {"c": [(0, 0, 2), (2, 4, 4), (PADDING, 8, 8)]}


def test_an_image_lists_the_constants_that_its_kernels_reach(tmp_path):
    module = Module().constant("x", "i32", 1).constant("y", "i32", 2)
    module.add(f"define void @inner(ptr addrspace(1) %out) {{\n{module.echo('y')}ret void\n}}")
    module.add("define void @outer(ptr addrspace(1) %p) {")
    module.add("call void @inner(ptr addrspace(1) %p)\nret void\n}")
    module.kernel("a", module.echo("x"))
    module.kernel("b", "call void @outer(ptr addrspace(1) %out)").kernel("c")
    flags = ["-split=kernel", "-spec-const=native", "-S"]
    images = read_table(post_link(module.save(tmp_path), tmp_path, *flags))
    assert [(image.symbols, image.descriptors) for image in images] == [
        (["c"], {}),
        (["b"], {"y": [(0, 0, 4)]}),
        (["a"], {"x": [(0, 0, 4)]}),
    ]
    assert ["internal void @inner" in image.code.read_text() for image in images] == [0, 1, 0]


def test_a_source_is_split_by_optional_features(tmp_path):
    module = Module().add("!0 = !{i32 6}\n!1 = !{i64 8, i64 4, i64 1}\n!2 = !{i32 16}")
    here = '"sycl-module-id"="a.cpp"'
    module.kernel("one").kernel("two").kernel("other", attributes='"sycl-module-id"="b.cpp"')
    module.kernel("doubles", attributes=f"{here} !sycl_used_aspects !0")
    module.kernel("sized", attributes=f"{here} !reqd_work_group_size !1")
    module.kernel("lanes", attributes=f"{here} !intel_reqd_sub_group_size !2")
    path = module.save(tmp_path)

    images = read_table(post_link(path, tmp_path, "-split=auto"))
    assert {" ".join(image.symbols): image.sets["device requirements"] for image in images} == {
        "one two": {"aspects": b""},
        "other": {"aspects": b""},
        "doubles": {"aspects": struct.pack("I", 6)},
        "sized": {"aspects": b"", "reqd_work_group_size_uint64_t": struct.pack("3Q", 8, 4, 1)},
        "lanes": {"aspects": b"", "reqd_sub_group_size": 16},
    }
    [whole] = read_table(post_link(path, tmp_path, "-split=none"))
    assert whole.sets["device requirements"] == {"aspects": struct.pack("I", 6)}


def test_external_functions_and_optional_property_sets(tmp_path):
    module = Module().add('define spir_func void @api() "sycl-module-id"="a.cpp" { ret void }')
    module.add("declare spir_func void @elsewhere()\n!0 = !{i1 false, i1 true, i1 true}")
    module.add("!1 = !{i32 8, i32 1, i32 1}")
    module.add('@g = addrspace(1) global i64 0 "sycl-device-global-size"="4" "sycl-unique-id"="id"')
    attributes = '"sycl-module-id"="a.cpp" !sycl_kernel_omit_args !0 !reqd_work_group_size !1'
    module.kernel("k", "call spir_func void @elsewhere()", attributes=attributes)
    path = module.save(tmp_path)
    flags = [
        "param-info",
        "kernel-names",
        "exported-symbols",
        "imported-symbols",
        "program-metadata",
    ]
    flags = [f"-emit-{flag}" for flag in flags]
    [image] = read_table(
        post_link(path, tmp_path, *flags, "-device-globals", "-allow-device-image-dependencies")
    )
    assert image.symbols == ["api", "k"]
    assert image.sets["kernel param opt"] == {"k": b"\x06"}
    assert image.sets["kernel names"] == {"k": 1}
    assert image.sets["exported symbols"] == {"api": 1}
    assert image.sets["imported symbols"] == {"elsewhere": 1}
    assert image.sets["device globals"] == {"id": struct.pack("2I", 4, 0)}
    assert image.sets["program metadata"] == {
        "k@reqd_work_group_size": struct.pack("3I", 8, 1, 1),
        "id@global_id_mapping": b"g",
    }
    assert symbols(post_link(path, tmp_path, "-emit-only-kernels-as-entry-points")) == [["k"]]
    assert "'elsewhere' is called but not" in run_post_link("-symbols", path, cwd=tmp_path).stderr


def test_a_variable_of_image_scope_stays_in_one_image(tmp_path):
    module = Module().add(
        '@g = addrspace(1) global i32 0 "sycl-device-global-size"="4" "sycl-unique-id"="g" '
        '"sycl-device-image-scope"'
    )
    write = "store i32 1, ptr addrspace(1) @g"
    module.kernel("a", write).kernel("unrelated")
    post_link(module.save(tmp_path), tmp_path, "-device-globals", "-split=kernel")
    path = module.kernel("b", write).save(tmp_path)
    done = run_post_link("-device-globals", "-split=kernel", path, cwd=tmp_path)
    assert done.returncode == 1
    assert "used by two images" in done.stderr


def test_images_with_the_defaults_built_in(tmp_path):
    flags = ["-split=kernel", "-spec-const=emulation", "-S"]
    table = post_link(CONSTANTS, tmp_path, *flags, "-generate-device-image-default-spec-consts")
    images = read_table(table)
    assert [len(image.descriptors) for image in images] == [4, 0, 1, 0, 2, 0, 0]
    original, copy = images[:2]
    assert copy.symbols == original.symbols
    assert copy.sets["misc properties"]["specConstsReplacedWithDefault"] == 1
    assert "sitofp i16 -7" in copy.code.read_text()
    assert sorted(sf.load(table).kernels) == ["Aligned", "Nested", "Plain", "Scalars"]


def test_old_spellings_and_llvms_flag_syntax(tmp_path):
    for old, new in ("rt", "native"), ("default", "emulation"):
        flags = ["--symbols=true", "-split", "kernel", f"--spec-const={old}", "-o=old.table"]
        assert run_post_link(*flags, CONSTANTS, cwd=tmp_path).returncode == 0
        expected = FIXTURES / "expected" / f"constants.kernel.{new}" / "out.table"
        assert contents(tmp_path / "old.table") == contents(expected)


def test_output_names_folders_and_targets(tmp_path):
    (tmp_path / "parts").mkdir()
    assert run_post_link("-split=auto", "-out-dir", "parts", CONSTANTS, cwd=tmp_path).stderr == ""
    assert (tmp_path / "constants.files").read_text() == "[Code]\nparts/constants_0.bc\n"
    assert "Nested" in sf.load(tmp_path / "parts" / "constants_0.bc").kernels

    run_post_link("-properties", "-o", "cpu,a.table", "-o", "gpu,b.table", CONSTANTS, cwd=tmp_path)
    assert (tmp_path / "b.table").read_text() == "[Code|Properties]\na_0.bc|a_0.gpu.prop\n"
    requirements = read_properties(tmp_path / "a_0.cpu.prop")["device requirements"]
    assert requirements["compile_target"] == b"cpu"


def test_one_module_from_standard_input_to_standard_output():
    with CONSTANTS.open("rb") as source:
        done = run_post_link("-ir-output-only", "-spec-const=native", "-S", "-o", "-", stdin=source)
    assert "@_Z20__spirv_SpecConstantii(i32 0, i32 3)" in done.stdout
    assert "__sycl_get" not in done.stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-ir-output-only -split=kernel", "cannot be used with -split=kernel"),
        ("-ir-output-only -symbols", "cannot be used with -symbols"),
        ("-split=none", "no action"),
        ("-split=files", "auto|source|kernel|none"),
        ("-symbols -frobnicate", "unknown flag '-frobnicate'"),
    ],
)
def test_bad_flags(flags, message, tmp_path):
    done = run_post_link(*flags.split(), CONSTANTS, cwd=tmp_path)
    assert (done.returncode, message in done.stderr) == (2, True)
    drop_in = [DROP_IN / "sycl-post-link", *flags.split(), CONSTANTS]
    assert subprocess.run(drop_in, cwd=tmp_path, capture_output=True).returncode == 1
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("text", "feature"),
    [
        ("define spir_kernel void @k() !sycl_explicit_simd !{} { ret void }", "ESIMD"),
        ('define spir_kernel void @k() "calls-indirectly"="set" { ret void }', "virtual functions"),
        ("@__AsanKernelMetadata = addrspace(1) global i8 0", "sanitizer"),
        ("declare i32 @_Z33__sycl_getScalarSpecConstantValueIiET_PKc(ptr)", "before SYCL 2020"),
    ],
)
def test_what_we_lack_is_refused_by_name(text, feature, tmp_path):
    path = Module().add(text).save(tmp_path)
    done = run_post_link("-split-esimd", "-lower-esimd", path, cwd=tmp_path)
    assert (done.returncode, feature in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("body", "line", "message"),
    [
        ("%x = frobnicate", 6, "expected instruction opcode"),
        ("%a = add i32 %b, 1\n%b = add i32 %a, 1", 7, "does not dominate"),
        ("%n = load ptr addrspace(4), ptr addrspace(1) %out\nREAD", 7, "not a constant string"),
    ],
)
def test_bad_text_gets_its_line_and_leaves_old_files_alone(body, line, message, tmp_path):
    table = post_link(CONSTANTS, tmp_path, "-spec-const=native")
    module = Module().constant("c", "i32", 1)
    module.kernel("k", body.replace("READ", module.echo("c").replace("@c.name", "%n")))
    path = module.save(tmp_path)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    done = run_post_link("-spec-const=native", "-o", table, path)
    assert done.returncode == 1
    assert f"module.ll:{line}:" in done.stderr
    assert message in done.stderr
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_failed_write_replaces_nothing(tmp_path):
    table = post_link(CONSTANTS, tmp_path, "-spec-const=native")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    (tmp_path / "out_2.bc").mkdir()
    assert run_post_link("-split=kernel", "-symbols", "-o", table, CONSTANTS).returncode == 1
    assert {file: file.read_bytes() for file in tmp_path.iterdir() if file.is_file()} == before


def test_damaged_bitcode_never_ends_the_process(capfd):
    good = (FIXTURES / "groups.bc").read_bytes()
    generator = random.Random(3)
    refused = 0
    for case in range(100):
        damaged = bytearray(good[: generator.randrange(4, len(good))] if case < 20 else good)
        damaged[generator.randrange(len(damaged))] ^= 1 << generator.randrange(8)
        try:
            sf.load(bytes(damaged))
        except sf.Error as error:
            assert error.code != sf.ErrorCode.internal
            refused += 1
    assert refused > 40
    assert capfd.readouterr().err == ""


def descriptor(*fields):
    return "2|" + encode_array(struct.pack(f"{len(fields)}I", *fields))


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("2|gB!A", "not a digit"),
        ("2|gBAAAAAAAAAA", "should have 96 bits"),
        ("3|0", "expected '1|' or '2|'"),
        ("1|7", "expected descriptors"),
        (descriptor(0, 0, 4, 1, 2, 1), "overlap"),
        (descriptor(0, 0xFFFFFFFF, 4), "bytes of default values"),
        (descriptor(0, 0, 2), "is i32 in the module"),
        (descriptor(99, 0, 4), "neither its SpecId"),
    ],
)
def test_bad_properties_get_their_line(value, message, tmp_path):
    shutil.copytree(FIXTURES / "expected" / "constants.source.native", tmp_path, dirs_exist_ok=True)
    lines = (tmp_path / "out_0.prop").read_text().splitlines()
    lines[5] = f"radius={value}"
    (tmp_path / "out_0.prop").write_text("\n".join(lines))
    with pytest.raises(sf.Error) as caught:
        sf.load(tmp_path / "out_0.spv")
    assert "out_0.prop:6: " in str(caught.value)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "t.table:1: expected a header"),
        ("[Symbols]\n", "t.table:1: expected one column named Code"),
        ("[Code|Properties]\n\na.bc\n", "t.table:3: expected 2 columns"),
        ("[Code]\nmissing.bc\n", "t.table:2: cannot read 'missing.bc'"),
        ("[Code]\nt.table\n", "t.table:2: "),
    ],
)
def test_bad_tables_get_their_line(text, message, tmp_path):
    (tmp_path / "t.table").write_text(text)
    with pytest.raises(sf.Error, match=message):
        sf.load(tmp_path / "t.table")
