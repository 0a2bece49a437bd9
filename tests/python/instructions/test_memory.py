"""Address spaces, layouts, copies, atomics and built-in variables."""

import numpy as np
import pytest

from .kernels import spirv_module
from .values import FLOATS, INTEGERS

GROUP = 24
A = np.random.default_rng(0).integers(0, 1000, 3 * GROUP, np.int32)


def test_generic_pointers_remember_their_space(check):
    mirrored = A.reshape(-1, GROUP)[:, ::-1].ravel()
    kind = A % 3
    choose = """({ int own = -a; size_t l = get_local_id(0);
                   shared[l] = a; barrier(CLK_LOCAL_MEM_FENCE);
                   int* spaces[] = {&a_data[i], &shared[23 - l], &own};
                   describe(spaces[a % 3]); })"""
    check(
        {"a": A},
        {choose: np.choose(kind, [A, mirrored, -A]) * 8 + (1 << kind)},
        """
        __attribute__((noinline)) int describe(int* p) {
          return *p * 8 + (to_global(p) != 0) + 2 * (to_local(p) != 0) + 4 * (to_private(p) != 0);
        }""",
        group=GROUP,
        variables="local int shared[24];",
    )


def test_constant_tables_and_layouts(check):
    check(
        {"a": A},
        {
            "records[a % 2].v.z + records[a % 2].tail": np.choose(A % 2, [7, 17]).astype(
                np.float32
            ),
            "packed[a % 2].wide": np.choose(A % 2, [2**40, -5]),
            "names[a % 2][1]": np.choose(A % 2, [ord("n"), ord("w")]).astype(np.int8),
            "({ int table[80] = {5, 6, [79] = 7}; table[a % 80]; })": np.r_[
                5, 6, [0] * 77, 7
            ].astype(np.int32)[A % 80],
            """({ char c[3] __attribute__((aligned(64)));
                  c[a % 3] = 0; (int)((size_t)c % 64); })""": np.zeros_like(A),
            "(int)(&a_data[i] - a_data) + (&a_data[i] > a_data)": np.r_[0, 2 : len(A) + 1].astype(
                np.int32
            ),
            "({ volatile int v = a; v += 1; v; })": A + 1,
        },
        """
        typedef struct { char tag; float3 v; short tail; } Record;
        typedef struct __attribute__((packed)) { char tag; long wide; } Packed;
        constant Record records[] = {{0, {1, 2, 3}, 4}, {0, {6, 7, 8}, 9}};
        constant Packed packed[] = {{1, 1L << 40}, {2, -5}};
        constant char* constant names[] = {"one", "two"};
        """,
    )


def test_a_table_too_long_for_one_instruction(check):
    table = np.random.default_rng(0).integers(0, 9, 70_000, np.int16)
    k = np.array([0, 32767, 32768, 65536, 69999], np.int32)
    text = f"constant short table[] = {{{','.join(map(str, table))}}};"
    check({"k": k}, {"table[k]": table[k]}, text)


@pytest.mark.parametrize("name", ["char", "float4"])
def test_async_copies(queue, build, name):
    bundle = build(
        f"""kernel void copy(global {name}* out, global const {name}* in) {{
              local {name} tile[2][50];
              size_t start = get_group_id(0) * 150;
              event_t e = async_work_group_copy(tile[0], in + start, 50, 0);
              e = async_work_group_strided_copy(tile[1], in + start, 50, 3, e);
              wait_group_events(1, &e);
              if (get_local_id(0) == 0 && get_local_id(1) == 0) tile[0][49] += tile[1][49];
              barrier(CLK_LOCAL_MEM_FENCE);
              event_t back[] = {{
                async_work_group_copy(out + start, tile[1], 50, 0),
                async_work_group_strided_copy(out + start + 50, tile[0], 50, 2, 0)}};
              wait_group_events(2, back);
            }}"""
    )
    shape, dtype = ((2, 150), np.int8) if name == "char" else ((2, 150, 4), np.float32)
    data = np.random.default_rng(0).integers(1, 60, shape).astype(dtype)
    out = queue.zeros(shape, dtype)
    queue.launch(bundle["copy"], [out, queue.to_device(data)], (14, 3), (7, 3))
    expected = np.zeros_like(data)
    expected[:, :50], expected[:, 50::2] = data[:, ::3], data[:, :50]
    expected[:, 148] += data[:, 147]
    np.testing.assert_array_equal(out.numpy(), expected)


@pytest.mark.parametrize("name", ["int", "uint", "long", "ulong"])
def test_integer_atomics(queue, build, name):
    old = "atom" if "long" in name else "atomic"
    bundle = build(
        f"""typedef {name} T;
            typedef atomic_{name} Atomic;
            kernel void update(global T* cells, global T* taken, global const T* in) {{
              size_t i = get_global_id(0);
              T v = in[i];
              {old}_add(&cells[0], v);
              {old}_sub(&cells[1], v);
              {old}_min(&cells[2], v);
              {old}_max(&cells[3], v);
              {old}_and(&cells[4], v | 0x55);
              {old}_or(&cells[5], v & 0x55);
              {old}_xor(&cells[6], v);
              {old}_inc(&cells[7]);
              {old}_dec(&cells[8]);
              for (T seen = 0, was; (was = {old}_cmpxchg(&cells[9], seen, seen ^ v)) != seen;)
                seen = was;

              global Atomic* shared = (global Atomic*)cells;
              T seen = atomic_load_explicit(&shared[10], memory_order_acquire, memory_scope_device);
              while (!atomic_compare_exchange_weak(&shared[10], &seen, seen ^ v)) {{}}
              atomic_fetch_min_explicit(&shared[11], v, memory_order_relaxed, memory_scope_device);
              taken[i] = atomic_exchange(&shared[12], v);

              local Atomic sum;
              if (get_local_id(0) == 0) atomic_store(&sum, 0);
              barrier(CLK_LOCAL_MEM_FENCE);
              atomic_fetch_add_explicit(&sum, v, memory_order_acq_rel, memory_scope_work_group);
              atomic_work_item_fence(CLK_LOCAL_MEM_FENCE, memory_order_release,
                                     memory_scope_work_group);
              work_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_scope_device);
              if (get_local_id(0) == 0) atomic_fetch_sub(&shared[13], atomic_load(&sum));
            }}"""
    )
    dtype = INTEGERS[name]
    v = np.random.default_rng(0).integers(np.iinfo(dtype).min, np.iinfo(dtype).max, 480, dtype)
    start = np.full(14, 0x7777, dtype)
    cells, taken = queue.to_device(start), queue.empty(v.shape, dtype)
    queue.launch(bundle["update"], [cells, taken, queue.to_device(v)], len(v), GROUP)

    def fold(function, values):
        return function.reduce(values.astype(dtype), initial=start[0], dtype=dtype)

    cells = cells.numpy()
    total, rest, least, mixed = (
        fold(f, v) for f in (np.add, np.subtract, np.minimum, np.bitwise_xor)
    )
    assert list(np.delete(cells, 12)) == [
        *(total, rest, least, fold(np.maximum, v)),
        *(fold(np.bitwise_and, v | 0x55), fold(np.bitwise_or, v & 0x55), mixed),
        *(0x7777 + len(v), 0x7777 - len(v), mixed, mixed, least, rest),
    ]
    assert sorted([*taken.numpy(), cells[12]]) == sorted([*v, start[12]])


@pytest.mark.parametrize("name", ["float", "double"])
def test_float_atomics(queue, spvasm, name):
    dtype = FLOATS[name]
    bits = np.finfo(dtype).bits
    real = f"%f{bits}"
    updates = "\n".join(
        f"""%cell{n} = OpInBoundsPtrAccessChain {real}_global %p0 %c{n}
            %old{n} = OpAtomic{operation} {real} %cell{n} %c1 %c0 %v"""
        for n, operation in enumerate(["FAddEXT", "FMinEXT", "FMaxEXT", "Exchange"])
    )
    text = spirv_module(
        f"%at = OpInBoundsPtrAccessChain {real}_global %p1 %i\n%v = OpLoad {real} %at\n{updates}",
        parameters=[real, real],
        header=f"""OpCapability AtomicFloat{bits}AddEXT
                   OpCapability AtomicFloat{bits}MinMaxEXT
                   OpCapability Int64Atomics
                   OpExtension "SPV_EXT_shader_atomic_float_add"
                   OpExtension "SPV_EXT_shader_atomic_float_min_max" """,
    )
    v = np.random.default_rng(0).integers(-999, 999, 1001).astype(dtype)
    cells = queue.to_device(np.full(4, 0.5, dtype))
    queue.launch(spvasm(text).build(queue.device)["test"], [cells, queue.to_device(v)], len(v))
    assert list(cells.numpy()[:3]) == [v.sum() + 0.5, v.min(), v.max()]
    assert cells.numpy()[3] in v


def test_float_atomics_of_opencl_c(queue, build):
    bundle = build(
        """kernel void update(global atomic_float* cells, global const float* in) {
             float v = in[get_global_id(0)];
             atomic_fetch_sub(&cells[0], v);
             atomic_fetch_max_explicit(&cells[1], v, memory_order_relaxed);
             float seen = atomic_load(&cells[2]);
             while (!atomic_compare_exchange_strong(&cells[2], &seen, seen + v)) {}
           }"""
    )
    v = np.random.default_rng(0).integers(-999, 999, 301).astype(np.float32)
    cells = queue.zeros(3, np.float32)
    queue.launch(bundle["update"], [cells, queue.to_device(v)], len(v))
    assert list(cells.numpy()) == [-v.sum(), v.max(), v.sum()]


def test_one_work_item_wins_each_flag(queue, build):
    bundle = build(
        """kernel void race(global atomic_flag* flags, global int* winners) {
             size_t k = get_global_id(0) % 5;
             if (!atomic_flag_test_and_set(&flags[k])) atomic_inc(&winners[k]);
             mem_fence(CLK_GLOBAL_MEM_FENCE);
           }
           kernel void clear(global atomic_flag* flags) { atomic_flag_clear(&flags[2]); }"""
    )
    flags, winners = queue.zeros(5, np.int32), queue.zeros(5, np.int32)
    queue.launch(bundle["race"], [flags, winners], 300)
    queue.launch(bundle["clear"], [flags], 1)
    queue.launch(bundle["race"], [flags, winners], 300)
    assert list(winners.numpy()) == [1, 1, 2, 1, 1]


def test_work_item_queries(queue, build):
    names = [
        "global_id",
        "local_id",
        "group_id",
        "global_size",
        "local_size",
        "enqueued_local_size",
        "num_groups",
        "global_offset",
    ]
    queries = "".join(f"*out++ = get_{name}(d);" for name in names)
    bundle = build(
        f"""kernel void ask(global ulong* out, uint dimensions) {{
              out += 34 * get_global_linear_id();
              *out++ = get_local_linear_id();
              *out++ = get_work_dim();
              for (uint d = 0; d < dimensions; ++d) {{ {queries} }}
            }}"""
    )
    size, group, offset = (6, 4, 10), (3, 2, 5), (100, 0, 7)
    out = queue.zeros((*size[::-1], 34), np.uint64)
    queue.launch(bundle["ask"], [out, 4], size, group, offset=offset)

    place = np.indices(size[::-1])[::-1]
    x, y, z = (place[d] % group[d] for d in range(3))
    columns = [(z * group[1] + y) * group[0] + x, 3]
    for at, whole, part, start in zip(place, size, group, offset, strict=True):
        columns += [at + start, at % part, at // part, whole, part, part, whole // part, start]
    columns += [0, 0, 0, 1, 1, 1, 1, 0]
    np.testing.assert_array_equal(out.numpy(), np.stack(np.broadcast_arrays(*columns), axis=-1))


def test_pointer_instructions(check_assembly):
    rows = np.arange(len(A))
    check_assembly(
        {"a": A},
        {
            "OpPtrDiff %i64 %at0 %p0": rows,
            "%same = OpPtrEqual %bool %at0 %p0; OpSelect %i32 %same %c1 %c0": (rows == 0).astype(
                np.int32
            ),
            "OpSizeOf %i32 %at0": np.full_like(A, 4),
            "OpCopyMemory %at4 %at0; OpLoad %i32 %at4": A,
        },
        version="1.4",
    )
