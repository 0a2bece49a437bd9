"""The loop in which DPC++ wraps a kernel whose range it has rounded up."""

import numpy as np
import pytest

import specfold as sf

# As there, the true range comes first, with SPIR-V's last dimension in front.
SOURCE = """
typedef struct { ulong size[DIMENSIONS]; } Range;

kernel void visit(Range range, global int* visits) {
  CHANGE;
  ulong id[DIMENSIONS], first[DIMENSIONS], step[DIMENSIONS];
  bool done = false;
  for (int d = 0; d < DIMENSIONS; ++d) {
    id[d] = first[d] = get_global_id(DIMENSIONS - 1 - d) + START;
    step[d] = get_global_size(DIMENSIONS - 1 - d);
    done |= START == 0 && id[d] >= range.size[d];
  }
  while (!done) {
    ulong place = 0;
    for (int d = 0; d < DIMENSIONS; ++d) place = place * range.size[d] + id[d];
    visits[place % 4096] += 1;
    done = true;
    for (int d = 0; d < DIMENSIONS; ++d) {
      id[d] += step[d];
      if (id[d] < range.size[d]) { done = false; break; }
      id[d] = first[d];
    }
  }
}
"""


@pytest.fixture
def visit(opencl):
    def visit(queue, true_range, global_size, change="", start=0):
        source = f"#define DIMENSIONS {len(true_range)}\n#define CHANGE {change}\n"
        kernel = opencl(f"{source}#define START {start}\n{SOURCE}").build(queue.device)["visit"]
        visits = queue.zeros(4096, np.int32)
        queue.launch(kernel, [tuple(true_range), visits], global_size[::-1])
        return visits.numpy()

    return visit


@pytest.mark.parametrize(
    ("true_range", "global_size"),
    [
        ((1001,), (1024,)),
        ((1024,), (1024,)),
        ((1025,), (1024,)),
        ((30, 50), (32, 50)),
        ((30, 50), (50, 32)),
        ((33, 50), (32, 50)),
        ((7, 9, 11), (8, 9, 11)),
        ((7, 9, 11), (8, 4, 11)),
    ],
)
def test_each_place_is_visited_once(visit, queue, true_range, global_size):
    expected = np.arange(4096) < np.prod(true_range)
    np.testing.assert_array_equal(visit(queue, true_range, global_size), expected)


def test_a_kernel_may_change_its_range(visit, queue):
    visits = visit(queue, (60,), (64,), change="range.size[get_global_id(1)] *= 3")
    np.testing.assert_array_equal(visits, np.arange(4096) < 180)


def test_a_step_may_wrap_around_into_the_range(visit, queue):
    visits = visit(queue, (60,), (64,), start="-64UL")
    np.testing.assert_array_equal(visits, (np.arange(4096) < 60) | (np.arange(4096) >= 4096 - 64))


@pytest.mark.parametrize("true_range", [(1001,), (30, 50)])
@pytest.mark.parametrize("is_covered", [True, False])
def test_a_loop_of_one_round_is_removed(visit, monkeypatch, tmp_path, true_range, is_covered):
    monkeypatch.setenv("SPECFOLD_DUMP", str(tmp_path))
    size = (1024 if is_covered else 16, *true_range[1:])
    visit(sf.Queue("cpu"), true_range, size, change="visits += 1")  # Code that no cache has.
    assert (" phi " not in next(tmp_path.glob("*-work-item.ll")).read_text()) == is_covered
