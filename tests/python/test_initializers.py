"""What a module asks to have in place before its first kernel runs."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from instructions.kernels import spirv_module

import specfold as sf

CPP = "-cl-std=CLC++"


def result(queue, kernel, count=1):
    out = queue.zeros(count, np.int32)
    queue.launch(kernel, [out], 1)
    return out.numpy().tolist()


def load_ir(folder, text):
    path = folder / "module.ll"
    path.write_text('target triple = "spir64-unknown-unknown"\n' + text)
    return sf.load(path)


@pytest.fixture
def appending(spvasm):
    """Each initializer appends a digit to `box`, which starts as 1. The second is a constant."""
    return spvasm(
        spirv_module(
            "%v = OpLoad %i32 %box\nOpStore %p0 %v",
            parameters=["%i32"],
            decorations="""
                OpEntryPoint Kernel %first "first"
                OpEntryPoint Kernel %second "second"
                OpExecutionMode %second Initializer
                OpExecutionMode %first Initializer
                OpDecorate %digit SpecId 0""",
            declarations="""
                %ten = OpConstant %i32 10
                %digit = OpSpecConstant %i32 3
                %box = OpVariable %i32_global CrossWorkgroup %c1
                %plain = OpTypeFunction %void""",
            functions="".join(
                f"""
                %{name} = OpFunction %void None %plain
                %{name}0 = OpLabel
                %{name}1 = OpLoad %i32 %box
                %{name}2 = OpIMul %i32 %{name}1 %ten
                %{name}3 = OpIAdd %i32 %{name}2 {digit}
                OpStore %box %{name}3
                OpReturn
                OpFunctionEnd"""
                for name, digit in [("first", "%c2"), ("second", "%digit")]
            ),
        )
    )


def test_initializers_run_once_in_order_for_each_build(appending, queue):
    for digit in (3, 9):
        kernel = appending.build(queue.device, {0: digit})["test"]
        with ThreadPoolExecutor(4) as pool:
            results = pool.map(lambda k: result(sf.Queue(queue.device), k), [kernel] * 4)
        assert list(results) == [[120 + digit]] * 4


def test_launching_an_initializer_does_not_run_it_again(appending, queue):
    bundle = appending.build(queue.device)
    queue.launch(bundle["second"], [], 1)
    assert result(queue, bundle["test"]) == [123]


def test_initializers_stay_with_a_pickled_or_split_kernel(appending, queue):
    [part] = (module.binary for module in appending.split() if module.kernels == ("test",))
    for source in (pickle.loads(pickle.dumps(appending)), sf.load(part)):
        assert result(queue, source.build(queue.device)["test"]) == [123]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_constructors_run_in_order(queue, level):
    source = """
        global volatile int tickets;
        struct Ticket {
          int number;
          Ticket(int step) : number(tickets = tickets + step) {}
          ~Ticket() { number = -1; }
        };
        global Ticket a(2), b(5);
        kernel void read(global int* out) { out[0] = a.number; out[1] = b.number; }"""
    kernel = sf.load_source(source, [CPP, level]).build(queue.device, check=True)["read"]
    assert result(queue, kernel, 2) == result(queue, kernel, 2) == [2, 7]


CONSTRUCTORS = """
@box = addrspace(1) global i32 1
@llvm.global_ctors = appending global [2 x {i32, ptr, ptr}] [
  {i32, ptr, ptr} {i32 200, ptr @late, ptr null}, {i32, ptr, ptr} {i32 100, ptr @early, ptr null}]
define internal spir_func void @late() {
  %v = load i32, ptr addrspace(1) @box
  %w = mul i32 %v, 10
  store i32 %w, ptr addrspace(1) @box
  ret void
}
define internal spir_func void @early() {
  store i32 4, ptr addrspace(1) @box
  ret void
}
define spir_kernel void @read(ptr addrspace(1) %out) {
  %v = load i32, ptr addrspace(1) @box
  store i32 %v, ptr addrspace(1) %out
  ret void
}
"""


def test_constructors_of_llvm_ir_go_by_priority(queue, tmp_path):
    source = load_ir(tmp_path, CONSTRUCTORS)
    assert list(source.kernels) == ["read"]
    assert result(queue, source.build(queue.device)["read"]) == [40]


@pytest.mark.parametrize(
    ("call", "cause"), [('asm "nop", ""', "inline assembly"), ("@missing", "missing")]
)
def test_no_kernel_runs_without_its_constructors(tmp_path, call, cause):
    text = CONSTRUCTORS.replace("store i32 4, ptr addrspace(1) @box", f"call void {call}()")
    bundle = load_ir(tmp_path, text + "declare void @missing()").build("cpu")
    assert cause in bundle.log
    with pytest.raises(sf.UnsupportedError, match=cause):
        result(sf.Queue("cpu"), bundle["read"])


def test_a_destructor_that_would_be_missed_is_refused():
    source = """
        struct Loud { int v; ~Loud() { printf("bye\\n"); } };
        global Loud loud;
        kernel void read(global int* out) { *out = loud.v; }"""
    with pytest.raises(sf.BuildError, match="destructor"):
        sf.load_source(source, [CPP]).build("cpu", check=True)


POINTERS = """
typedef struct Node { global struct Node* next; int value; } Node;
extern global Node b;
global Node a = {&b, 1}, b = {&a, 2}, self = {&self, 3};

typedef struct Fixed { constant struct Fixed* next; int value; } Fixed;
extern constant Fixed d;
constant Fixed c = {&d, 4}, d = {&c, 5};

constant int table[] = {6, 7, 8};
constant int* global cursor = &table[1];
constant char* global text = "A";
global int count = 9;
global int* constant counters[] = {0, &count};
global ulong address = (ulong)&count;

kernel void change(void) { a.next->value += 10; ++cursor; *counters[get_global_id(0) + 1] += 20; }
kernel void read(global int* out) {
  int i = get_global_id(0);
  out[0] = b.next->next->value;
  out[1] = self.next->next->value;
  constant Fixed* node = &c;
  for (int step = 0; step < i + 3; ++step) node = node->next;
  out[2] = node->value;
  out[3] = *cursor;
  out[4] = cursor - table;
  out[5] = *text;
  out[6] = count;
  out[7] = address == (ulong)&count;
}
"""


@pytest.mark.parametrize("level", [0, 2])
def test_initial_values_point_to_each_other(opencl, queue, level):
    bundle = opencl(POINTERS, level, ["-cl-std=CL2.0"]).build(queue.device)
    assert result(queue, bundle["read"], 8) == [2, 3, 5, 7, 1, 65, 9, 1]
    queue.launch(bundle["change"], [], 1)
    assert result(queue, bundle["read"], 8) == [12, 3, 5, 8, 2, 65, 29, 1]


def test_a_private_variable_starts_as_the_address_of_a_global_one(spvasm, queue):
    functions = """
        %get = OpFunction %i32 None %getter
        %label = OpLabel
        %slot = OpVariable %holder Function %box
        %pointer = OpLoad %i32_global %slot
        %value = OpLoad %i32 %pointer
        OpReturnValue %value
        OpFunctionEnd"""
    declarations = """
        %box = OpVariable %i32_global CrossWorkgroup %c7
        %holder = OpTypePointer Function %i32_global
        %getter = OpTypeFunction %i32"""
    body = "%v = OpFunctionCall %i32 %get\nOpStore %p0 %v"
    text = spirv_module(body, parameters=["%i32"], declarations=declarations, functions=functions)
    assert result(queue, spvasm(text).build(queue.device)["test"]) == [7]


@pytest.mark.parametrize(
    ("initial", "value"), [("OpConstantNull %i32", 0), ("OpConstant %i32 77", 77)]
)
def test_each_group_finds_a_local_variable_with_its_initial_value(spvasm, queue, initial, value):
    if queue.device.backend == "opencl":
        pytest.skip("the initial values of local variables are the driver's to give")
    body = """
        %old = OpAtomicIAdd %i32 %shared %c2 %c0 %c1
        %at = OpInBoundsPtrAccessChain %i32_global %p0 %i
        OpStore %at %old"""
    declarations = f"""
        %initial = {initial}
        %local = OpTypePointer Workgroup %i32
        %shared = OpVariable %local Workgroup %initial"""
    source = spvasm(spirv_module(body, parameters=["%i32"], declarations=declarations))
    out = queue.zeros(3 * 100, np.int32)
    queue.launch(source.build(queue.device)["test"], [out], 3 * 100, 3)
    assert (np.sort(out.numpy().reshape(100, 3)) == value + np.arange(3)).all()
