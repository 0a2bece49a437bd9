"""Collectives take in every work-item that reaches them, however the paths there part."""

import numpy as np
import pytest

COUNT, GROUP = 154, 77
ID = np.arange(COUNT)
HEAD = """
#define DELAY for (int k = 0; k < 40 * (i & 3); ++k) work[i] += k
#define KERNEL(name) kernel void name(global int* out, global const int* stop, \\
                                      volatile global int* work) { const int i = get_global_id(0);
KERNEL(width) out[i] = get_max_sub_group_size(); }
"""
# A work-item with `stop` set misses MEET, but goes on to any AGAIN.
PATHS = {
    "return_in_branch": """
        if (i & 1) { DELAY; if (stop[i]) return; work[i]++; } else if (stop[i]) return;
        MEET;""",
    "return_in_loop": "int n = 0; do { DELAY; if (stop[i]) return; } while (++n < (i & 7)); MEET;",
    "jump_out_of_two_loops": """
        for (int round = 0; round < 2 + stop[999]; ++round) {
          int n = 0;
          do { DELAY; if (stop[i]) goto done; } while (++n < (i & 7));
          MEET;
        }
        done: AGAIN;""",
    "next_round": """
        for (int round = 0; round < 2 + stop[999]; ++round) {
          if (i & 1) { DELAY; if (stop[i]) continue; work[i]++; } else if (stop[i]) continue;
          MEET;
        }
        AGAIN;""",
    "short_circuit": """
        if (((i & 1) && (work[i]++, !stop[i])) || (work[i]--, !stop[i])) MEET;
        AGAIN;""",
    "cases": """
        switch (stop[i] ? 3 + (i & 1) : i % 3) {
          case 0: DELAY;
          case 1: work[i]++;
          case 2: MEET;
          case 3: work[i]--;
        }
        AGAIN;""",
    "two_entries": """
        int n = i & 7;
        if (i & 8) goto second;
        first: DELAY;
        second: if (stop[i]) goto done;
        if (n-- > 0) goto first;
        MEET;
        done: AGAIN;""",
}
LANES = {
    "sub_group_non_uniform_reduce_add(i)": lambda ids: np.full_like(ids, ids.sum()),
    "sub_group_non_uniform_scan_inclusive_add((long)i)": np.cumsum,
    "sub_group_ballot_bit_count(sub_group_ballot(i & 1))": lambda ids: 0 * ids + (ids & 1).sum(),
    "sub_group_broadcast_first(i)": lambda ids: np.full_like(ids, ids[0]),
}
WHOLE = {
    "sub_group_reduce_add(i)": lambda ids: np.full_like(ids, ids.sum()),
    "work_group_scan_inclusive_add(i)": np.cumsum,
}


def source(calls):
    meet = ", ".join(f"out[{n + 1} * {COUNT} + i] = {call}" for n, call in enumerate(calls))
    kernels = "\n".join(f"KERNEL({name}) {body} }}" for name, body in PATHS.items())
    return f"{HEAD}#define MEET {meet}\n#define AGAIN out[i] = sub_group_reduce_add(1)\n{kernels}"


@pytest.fixture(params=[0, 2], ids=["O0", "O2"])
def meet(request, opencl, queue):
    """meet(calls, path, stop) checks each call against the work-items without `stop`."""
    if queue.device.backend == "opencl":
        pytest.skip("other drivers choose for themselves where work-items meet")

    def meet(calls, path, stop):
        bundle = opencl(source(calls), request.param, ["-cl-std=CL2.0"]).build(queue.device)
        stops = queue.to_device(np.pad(stop.astype(np.int32), (0, 1000)))

        def run(name):
            out = queue.zeros((len(calls) + 1, COUNT), np.int32)
            queue.launch(bundle[name], [out, stops, queue.zeros(COUNT, np.int32)], COUNT, GROUP)
            return out.numpy()

        sub_group = ID // GROUP * GROUP + ID % GROUP // run("width")[0]
        again, *results = run(path)
        for (call, function), result in zip(calls.items(), results, strict=True):
            team = ID // GROUP if call.startswith("work_group") else sub_group
            expected = np.zeros(COUNT, np.int32)
            for number in np.unique(team[~stop]):
                members = ID[(team == number) & ~stop]
                expected[members] = function(members)
            np.testing.assert_array_equal(result, expected, call)
        if "AGAIN" in PATHS[path]:
            np.testing.assert_array_equal(again, np.bincount(sub_group)[sub_group])

    return meet


@pytest.mark.parametrize("path", PATHS)
def test_a_way_out_that_no_one_takes(meet, path):
    meet(WHOLE, path, ID < 0)


@pytest.mark.parametrize("path", PATHS)
def test_a_way_out_that_some_take(meet, path):
    meet(LANES, path, ID % 5 == 2)
