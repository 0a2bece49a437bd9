import numpy as np

from .values import each

A = np.arange(-20, 83, dtype=np.int32)


def mapped(function):
    return each(function, A.astype(object)).astype(np.int32)


def test_branches_switches_and_calls(check):
    def steps(n):
        return 0 if n <= 1 else 1 + steps(3 * n + 1 if n % 2 else n // 2)

    def first_factor(n):
        return next((k for k in range(2, n) if n % k == 0), -1)

    check(
        {"a": A},
        {
            "steps(a) + steps(a + 1)": mapped(lambda n: steps(n) + steps(n + 1)),
            "first_factor(a)": mapped(first_factor),
            "narrow(a)": mapped(lambda n: {-3: 11, 0: 10, 7: 5, 9: 5}.get(n, n)),
            "wide((long)a << 32)": mapped(lambda n: {-1: 1, 2: 2}.get(n, 0)),
            "tangled(a)": mapped(lambda n: 3 * (n % 8 + 1) - n % 2),
            "swapped(a)": mapped(lambda n: 21 if n % 8 % 2 else 12),
        },
        """
        __attribute__((noinline)) int steps(int n) {
          int count = 0;
          for (; n > 1; ++count) n = n % 2 ? 3 * n + 1 : n / 2;
          return count;
        }
        __attribute__((noinline)) int first_factor(int n) {
          #pragma unroll 2
          for (int k = 2; k < n; ++k)
            if (n % k == 0) return k;
          return -1;
        }
        int narrow(char n) {
          int sum = 0;
          switch (n) {
            case -3: sum += 1;
            case 0: sum += 10; break;
            case 7: case 9: return 5;
            default: sum = n;
          }
          return sum;
        }
        int wide(long n) {
          switch (n) {
            case -0x100000000L: return 1;
            case 0x200000000L: return 2;
            case 2: return 3;
          }
          return 0;
        }
        int tangled(int n) {  // A loop with two ways in.
          int sum = 0, left = n & 7;
          if (n & 1) goto second;
          first: sum += 1;
          second: sum += 2;
          if (left-- > 0) goto first;
          return sum;
        }
        int swapped(int n) {
          int x = 1, y = 2;
          #pragma nounroll
          for (int k = 0; k < (n & 7); ++k) { int t = x; x = y; y = t; }
          return 10 * x + y;
        }
        """,
    )


def test_structs_pass_by_value(check):
    check(
        {"a": A},
        {
            "({ Record r = make(a); int s = spoil(r, a & 3); s + r.list[a & 3]; })": 100
            + 2 * A
            + A % 4,
            "large(a) + large(a + 1)": 2 * A + 1 + A % 200 + (A + 1) % 200,
        },
        """
        typedef struct { char tag; long wide; int list[4]; } Record;
        __attribute__((noinline)) Record make(int n) {
          Record r = {1, n, {n, n + 1, n + 2, n + 3}};
          return r;
        }
        __attribute__((noinline)) int spoil(Record r, int k) {
          r.list[k] = 100;
          return r.list[k] + r.wide;
        }
        __attribute__((noinline)) int large(int n) {
          int table[200] = {0};
          #pragma nounroll
          for (int k = 0; k < 200; ++k) table[k] += n + k;
          return table[(n + 200) % 200];
        }
        """,
    )


def test_blocks_in_any_order_and_hints(check_assembly):
    a = np.arange(1, 40, dtype=np.int32)
    loop = """OpBranch %before;
              %after = OpLabel; OpBranch %end;
              %never = OpLabel; OpUnreachable;
              %loop = OpLabel;
              %k = OpPhi %i32 %c0 %before %next %loop;
              %sum = OpPhi %i32 %c0 %before %more %loop;
              %next = OpIAdd %i32 %k %c1;
              %more = OpIAdd %i32 %sum %next;
              %again = OpSLessThan %bool %next %a;
              OpLoopMerge %after %loop Unroll;
              OpBranchConditional %again %loop %after 9 1;
              %before = OpLabel; OpBranch %loop;
              %end = OpLabel; OpCopyObject %i32 %more"""
    check_assembly({"a": a}, {loop: a * (a + 1) // 2})
