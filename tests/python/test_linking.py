"""Compiling, linking and building as steps of their own."""

import pickle
import shutil
import subprocess

import pytest
from instructions.kernels import spirv_module
from test_initializers import CPP, result

import specfold as sf

CL2 = ["-cl-std=CL2.0"]
HEADER = """
#include <specfold/constant.h>
typedef struct { char tag; long value; } Pair;
inline int square(int x) { return x * x; }
"""

MAIN = """
SPECFOLD_CONSTANT(int, offset, 100);
SPECFOLD_CONSTANT(int, shared, 1);
int scaled(int x);
Pair swapped(Pair p);
global int* second(global int* p);
extern global int calls;
extern constant int primes[];
static int own(void) { return 1; }
int base(void) { return offset(); }
kernel void fill(global int* out);

kernel void run(global int* out) {
  out[0] = scaled(square(3));
  *second(out) = swapped((Pair){2, 40}).tag + own();
  out[2] = calls;
  out[3] = primes[get_global_id(0) + 3] * shared();
  fill(out + 4);
}
"""

LIBRARY = """
SPECFOLD_CONSTANT(int, factor, 2);
SPECFOLD_CONSTANT(int, unused, 0);
SPECFOLD_CONSTANT(int, shared, 1);
int base(void);
global int calls = 10;
constant int primes[100] = {2, 3, 5, 7};
static int own(void) { return 2; }
int scaled(int x) { ++calls; return factor() * x + base(); }
Pair swapped(Pair p) { return (Pair){p.value, p.tag}; }
global int* second(global int* p) { return p + 1; }
kernel void fill(global int* out) { *out = square(own()) * shared() + calls; }
"""


@pytest.fixture(scope="module")
def parts():
    return [sf.compile_source(HEADER + text, CL2) for text in (MAIN, LIBRARY)]


@pytest.mark.parametrize("order", [1, -1])
def test_sources_use_each_others_functions_variables_and_kernels(parts, queue, order):
    bundle = sf.link(parts[::order]).build(queue.device, check=True)
    assert result(queue, bundle["run"], 5) == [118, 41, 11, 7, 15]
    assert result(queue, bundle["fill"]) == [15]


def test_constants_are_told_apart_by_name_and_keep_their_values(parts, queue):
    main, library = (pickle.loads(pickle.dumps(part)) for part in parts)
    main.set_specialization_constant("shared", 5)
    library.set_specialization_constant("shared", 3)
    library.set_specialization_constant("factor", 4)
    linked = pickle.loads(pickle.dumps(sf.link([main, library])))
    assert sorted(c.name for c in linked.constants) == ["factor", "offset", "shared", "unused"]
    assert linked.constants["factor"].kernels == ("run",)
    assert "'factor' now has the SpecId" in linked.log
    bundle = linked.build(queue.device, {"offset": 1000})
    assert result(queue, bundle["run"], 5) == [1036, 41, 11, 21, 23]


@pytest.mark.skipif(not shutil.which("spirv-val"), reason="no spirv-val")
@pytest.mark.parametrize("order", [1, -1])
def test_the_linked_module_is_valid(parts, order):
    [module] = sf.link(parts[::order]).to_spirv()
    done = subprocess.run(["spirv-val", "-"], input=module.binary, capture_output=True)
    assert done.returncode == 0, done.stderr


def test_a_library_is_linked_again_and_may_come_as_spirv(queue):
    inner = sf.load_source("int inner(int x) { return x + 1; }")
    outer = sf.load_source("int inner(int); int outer(int x) { return 10 * inner(x); }")
    user = sf.load_source("int outer(int); kernel void k(global int* p) { *p = outer(4); }")
    [partial] = sf.link([user, outer]).to_spirv()
    with pytest.raises(sf.BuildError, match="undefined function 'inner'"):
        sf.load(partial.binary).build("cpu", check=True)
    assert result(queue, sf.link([sf.load(partial.binary), inner]).build(queue.device)["k"]) == [50]


def test_spirv_of_another_version_and_with_typed_pointers(spvasm, queue):
    user = spirv_module(
        "%r = OpFunctionCall %void %put %p0 %n",
        parameters=["%i32"],
        version="1.4",
        decorations='OpDecorate %put LinkageAttributes "put" Import\nOpDecorate %n SpecId 7',
        declarations="%n = OpSpecConstant %i32 1\n%putter = OpTypeFunction %void %i32_global %i32",
        functions="""
            %put = OpFunction %void None %putter
            %where = OpFunctionParameter %i32_global
            %what = OpFunctionParameter %i32
            OpFunctionEnd""",
    )
    library = sf.load_source("""
        #include <specfold/constant.h>
        SPECFOLD_CONSTANT_WITH_ID(7, int, n, 1);
        void put(global int* p, int x) { *p = 10 * x + n(); }""")
    bundle = sf.link([spvasm(user), library]).build(queue.device, {7: 3})
    assert result(queue, bundle["test"]) == [33]


def test_variables_of_two_modules_point_to_each_other(queue):
    node = "typedef struct Node { global struct Node* next; int value; } Node;"
    first = "extern global Node b; global Node a = {&b, 1};"
    second = "extern global Node a; global Node b = {&a, 2};"
    kernel = "kernel void k(global int* p) { *p = 10 * a.next->value + a.next->next->value; }"
    linked = sf.link([sf.compile_source(node + text, CL2) for text in (first + kernel, second)])
    assert result(queue, linked.build(queue.device)["k"]) == [21]


def test_the_constructors_of_each_module_run(queue):
    box = "struct Box { volatile int v; Box(int s) { v = s; } };"
    texts = [
        "global Box a(3);",
        "extern global Box a; global Box b(a.v + 1); kernel void k(global int* p) { *p = b.v; }",
    ]
    linked = sf.link([sf.compile_source(box + text, [CPP]) for text in texts])
    assert result(queue, linked.build(queue.device)["k"]) == [4]


def test_a_weak_definition_gives_way(queue):
    weak = (
        "__attribute__((weak)) int f(void) { return 1; } kernel void k(global int* p) { *p = f(); }"
    )
    linked = sf.link([sf.compile_source(weak), sf.compile_source("int f(void) { return 2; }")])
    assert result(queue, linked.build(queue.device)["k"]) == [2]


USE = "kernel void k(global int* p) {{ *p = {}; }}"
CONSTANT = "#include <specfold/constant.h>\nSPECFOLD_CONSTANT({}, n, {});"


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("int f(void) { return 1; }", "int f(void) { return 1; }", "'f' is defined twice"),
        ("global int v = 1;", "global int v = 2;", "'v' is defined twice"),
        (USE.format(1), USE.format(2), "'k' is defined twice"),
        ("int f(float);" + USE.format("f(1)"), "int f(int x) { return x; }", r"'f' is i32\(f32\)"),
        ("int f(int, int);" + USE.format("f(1, 2)"), "int f(int x) { return x; }", "'f' is"),
        ("long f(void);" + USE.format("f()"), "int f(void) { return 1; }", "'f' is i64"),
        ("int f(global int*);" + USE.format("f(p)"), "int f(local int* p) { return *p; }", "'f'"),
        ("extern global int v;" + USE.format("v"), "global float v;", "'v' is global i32"),
        ("extern global int v[3];" + USE.format("*v"), "global int v[4];", "'v' is"),
        ("extern global int v;" + USE.format("v"), "constant int v = 1;", "'v' is"),
        ("extern global int v;" + USE.format("v"), "int v(void) { return 1; }", "'v' is"),
        (CONSTANT.format("int", 1), CONSTANT.format("float", 1), "constant 'n' is i32"),
        (CONSTANT.format("int", 1), CONSTANT.format("int", 2), "'n' has two different defaults"),
    ],
)
def test_a_clash_is_named(first, second, message):
    with pytest.raises(sf.BuildError, match=message):
        sf.link([sf.compile_source(first, CL2), sf.compile_source(second, CL2)])


def test_only_input_bundles_are_linked(parts):
    for bundles in ([], [parts[0].build("cpu")]):
        with pytest.raises(sf.InvalidError, match="link"):
            sf.link(bundles)
