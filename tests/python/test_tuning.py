"""The tuner. Its kernel is slow, wrong or worse on request."""

import ctypes
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import specfold as sf
from specfold import tuning
from specfold.tuning.check import difference

SOURCE = """
#include <specfold/constant.h>
SPECFOLD_CONSTANT(int, delay, 40);
SPECFOLD_CONSTANT(int, fault, 0);
SPECFOLD_CONSTANT(int, unrelated, 0);

// In place, so that any run but the first is wrong unless the input is restored.
kernel void twice(global float* data, volatile global int* zero, int n) {
  const int i = get_global_id(0);
  int sum = 0;
  for (int k = 0; k < 100 * delay(); ++k) sum += *zero;
  if (fault() != 1) data[i] = 2 * data[i] + sum;
  if (fault() == 2) data[n] = 0;
  if (fault() == 3) data[(long)n << 36] = 0;
  while (fault() == 4 && *zero == 0) {}
}

typedef struct { int bias; char sign; } Offset;

kernel void staged(global int* out, local int* spare, int step, Offset offset) {
  spare[get_local_id(0)] = step + offset.sign * offset.bias;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = spare[get_local_size(0) - 1] - get_local_size(0) + unrelated();
}
"""
N = 256
DATA = np.arange(N, dtype=np.float32) + 1


@pytest.fixture(autouse=True)
def own_locks(tmp_path, monkeypatch):
    """Keeps a search from waiting its turn behind one of the user's."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", None)


@pytest.fixture
def source(opencl):
    return opencl(SOURCE)


@pytest.fixture
def tune(source):
    def tune(space, global_size=N, local_size=None, **settings):
        arguments = [DATA, np.zeros(1, np.int32), N]
        settings = {"device": "cpu", "repeats": 3} | settings
        return sf.tune(source, "twice", arguments, space, global_size, local_size, **settings)

    return tune


def outcomes(result, name):
    return {trial.parameters[name]: trial.status for trial in result.trials}


def test_the_fastest_wins(tune, device):
    result = tune({"delay": [0, 40, 400]}, device=device, reference={"data": 2 * DATA})
    assert result.best.constants == {"delay": 0}
    assert (result.best.final, len(result.best.times)) == (True, 9)
    assert result.baseline.parameters == {"delay": 40}
    assert result.speedup > 1
    assert "baseline" in result.table()
    assert DATA[0] == 1


def test_only_the_leaders_are_timed_in_full(tune):
    # Candidates run as they finish compiling, and the first has no one to lose to.
    slow = [100, 400, 401, 1600, 1601]
    result = tune({"delay": [0, 1, 2, 3, 4, *slow]}, baseline={"delay": 0})
    assert "dropped" in [outcomes(result, "delay")[delay] for delay in slow]
    assert sum(trial.final for trial in result.trials) == 5


def test_bad_candidates_are_recorded_and_end_nothing(tune, device):
    faults = [1, 2, 3, 2**40, 0] if device.backend != "opencl" else [1, 2, 2**40, 0]
    result = tune({"fault": faults}, constants={"delay": 0}, device=device)
    reasons = {trial.parameters["fault"]: (trial.status, trial.reason) for trial in result.trials}
    assert reasons[1] == (
        "wrong",
        "argument 'data': 256 of 256 elements differ; at [0], 1.0 should be 2.0",
    )
    assert reasons[2] == ("wrong", "it wrote outside argument 'data'")
    assert reasons[2**40][0] == "failed" and "does not fit" in reasons[2**40][1]
    assert 3 not in faults or reasons[3][0] == "crashed"
    assert result.best.parameters == {"fault": 0}


def test_a_hang_ends_only_its_candidate(tune):
    result = tune({"fault": [4, 1], "delay": [0]}, baseline={"fault": 0, "delay": 0}, timeout=1)
    assert outcomes(result, "fault") == {0: "ok", 1: "wrong", 4: "hung"}


def test_without_a_right_candidate_there_is_no_winner(tune):
    result = tune({"delay": [0]}, reference={0: DATA})
    with pytest.raises(tuning.TuningError, match="2 wrong"):
        _ = result.best
    with pytest.raises(tuning.TuningError, match="baseline"):
        tune({"fault": [0, 2]}, baseline={"fault": 2})


def test_sizes_constants_and_arguments_follow_the_parameters(source, device):
    class Offset(ctypes.Structure):
        _fields_ = (("bias", ctypes.c_int), ("sign", ctypes.c_int8))

    result = sf.tune(
        source,
        "staged",
        [np.zeros(64, np.int32), lambda p: sf.Local(4 * p["x"]), "x", Offset(2, -1)],
        {"x": np.array([4, 8, 16, 48, 64]), "y": [1, 2]},
        "64",
        lambda p: p["x"],
        constants={"unrelated": "3 * y"},
        restrictions=["x != 8", lambda p: p["y"] == 1],
        reference={0: np.full(64, 1)},
        device=device,
        drop=None,
        repeats=1,
    )
    assert outcomes(result, "x") == {4: "ok", 16: "ok", 48: "failed", 64: "ok"}
    assert result.best.local_size == (result.best.parameters["x"],)


@pytest.mark.parametrize(
    ("space", "settings", "message"),
    [
        ({"dealy": [1]}, {}, "'delay'"),
        ({"unrelated": [1]}, {}, "does not read"),
        ({5: [1]}, {}, "5"),
        ({"delay": []}, {}, "a value"),
        ({"delay": [1]}, {"restrictions": "delay > 1"}, "no candidate"),
        ({"delay": [1]}, {"restrictions": "delay.real"}, "arithmetic"),
        ({"delay": [1]}, {"global_size": "size"}, "size"),
        ({"delay": [1]}, {"global_size": "delay / 2"}, "whole"),
        ({"delay": [1]}, {"reference": {2: DATA}}, "arrays"),
        ({"delay": [1]}, {"reference": {0: DATA[1:]}}, "255"),
        ({"delay": [1]}, {"strategy": "best"}, "optuna"),
        ({"delay": [1]}, {"repeats": 0}, "repeats"),
        ({"delay": [1]}, {"device": "abacus"}, "abacus"),
    ],
)
def test_mistakes_are_named(tune, space, settings, message):
    with pytest.raises(sf.InvalidError, match=message):
        tune(space, **settings)


def test_outputs_are_compared_by_their_type():
    expected = np.array([1e3, 1e-9, 1e3, np.nan, np.inf], np.float32)
    assert difference(expected + np.float32(0.01), expected, None, None) is None
    assert "at [1]" in difference(expected + np.float32(0.01), expected, None, 0)
    assert "3 of 5" in difference(expected + 1, expected, None, None)
    assert difference(np.array([2**60 + 1]), np.array([2**60]), None, None)
    records = np.zeros(2, "i4,f4")
    assert "'f1'" in difference(np.array([(0, 0), (0, 1)], records.dtype), records, None, None)


@pytest.mark.parametrize("strategy", ["random", "optuna"])
def test_a_budget_of_trials_is_kept_in_a_huge_space(tune, strategy):
    if strategy == "optuna":
        pytest.importorskip("optuna")
    space = {"delay": range(50), "a": range(1000), "b": range(1000)}
    settings = {"global_size": f"{N} + 0 * (a + b)", "restrictions": "a % 2 == 0"}
    result = tune(space, strategy=strategy, trials=6, **settings)
    assert len(result.trials) == 6
    assert all(trial.parameters["a"] % 2 == 0 for trial in result.trials)


def test_optuna_ends_when_the_space_does(tune):
    pytest.importorskip("optuna")
    assert len(tune({"delay": [0, 1, 40]}, strategy="optuna").trials) == 3


def test_a_budget_of_seconds_still_names_a_winner(tune):
    result = tune({"delay": range(1000)}, seconds=0)
    assert [trial.parameters for trial in result.trials] == [{"delay": 40}]
    assert result.best.final


def test_an_interrupted_search_resumes_and_feeds_build(tune, source, opencl, tmp_path):
    path, seen = tmp_path / "results.json", []
    space = {"delay": [40, 30, 0, 20]}

    def interrupt(trial):
        seen.append(trial.parameters["delay"])
        if len(seen) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tune(space, results=path, progress=interrupt)
    result = tune(space, results=path, progress=interrupt)
    assert (seen, result.resumed) == (space["delay"], 2)
    assert json.loads(path.read_text())["version"] == 1
    [ranking] = tuning.load(path, "twice", "cpu")
    assert ranking.trials == result.trials

    def delay(*args, **settings):
        return source.build("cpu", *args, tuned=path, **settings).get_specialization_constant(
            "delay"
        )

    assert (delay(), delay({"delay": 5})) == (0, 5)
    tune({"delay": [7]}, baseline={"delay": 7}, results=path, problem=(2, 2))
    assert (delay(problem=(2, 2)), delay(problem=ranking.problem)) == (7, 0)
    with pytest.raises(sf.InvalidError, match="several problems"):
        delay()
    with pytest.raises(sf.InvalidError, match="tuned again"):
        opencl(SOURCE.replace("100 *", "101 *")).build("cpu", tuned=path)


def test_failures_are_tried_again_under_a_new_reference(tune, tmp_path):
    settings = {"baseline": {"delay": 0}, "results": tmp_path / "results.json"}
    assert outcomes(tune({"delay": [0]}, reference={0: DATA}, **settings), "delay") == {0: "wrong"}
    assert outcomes(tune({"delay": [0]}, reference={0: 2 * DATA}, **settings), "delay") == {0: "ok"}


@pytest.mark.parametrize(
    "text", ["notes", "[]", '{"format": "specfold tuning results", "version": 2}']
)
def test_a_foreign_file_is_left_alone(tune, tmp_path, text):
    (path := tmp_path / "results.json").write_text(text)
    with pytest.raises(sf.InvalidError, match="version 1"):
        tune({"delay": [0]}, results=path)
    assert path.read_text() == text


def test_a_process_pool_spreads_the_search(tune, device):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        result = tune({"fault": [1, 0]}, constants={"delay": 0}, executor=pool, device=device)
    assert outcomes(result, "fault") == {0: "ok", 1: "wrong"}
    assert result.best.final


class TwoKindsOfMachine(ThreadPoolExecutor):
    """Its tasks find a CPU of one and of two threads by turns."""

    def __init__(self, monkeypatch):
        super().__init__(1)
        self.monkeypatch, self.tasks = monkeypatch, 0

    def submit(self, function, *args):
        def task():
            self.tasks += 1
            self.monkeypatch.setenv("SPECFOLD_THREADS", str(1 + self.tasks % 2))
            return function(*args)

        return super().submit(task)


@pytest.mark.skipif(sf.Device("cpu").compute_units < 2, reason="needs two cores")
def test_kinds_of_device_are_ranked_apart(tune, monkeypatch):
    with TwoKindsOfMachine(monkeypatch) as pool:
        result = tune({"x": range(18)}, f"{N} + 0 * x", constants={"delay": 0}, executor=pool)
    assert sorted(len(ranking.trials) for ranking in result.by_device.values()) == [2, 16]
    assert all(ranking.best.final for ranking in result.by_device.values())
    with pytest.raises(tuning.TuningError, match="by_device"):
        _ = result.best


def test_a_dask_cluster_loses_no_result_with_a_worker(tune, tmp_path):
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None,
        worker_dashboard_address="127.0.0.1:0", local_directory=str(tmp_path),
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )  # fmt: skip
    with cluster, distributed.Client(cluster) as client:
        pids, killed, seen = client.run(os.getpid), [], []

        def kill_a_busy_worker(trial):
            seen.append(trial.parameters["x"])
            busy = [] if killed else [name for name, tasks in client.processing().items() if tasks]
            if busy:
                os.kill(pids[busy[0]], signal.SIGKILL)
                killed.append(busy[0])

        path = tmp_path / "results.json"
        result = tune(
            {"x": range(64)}, f"{N} + 0 * x", constants={"delay": 0}, results=path,
            executor=client.get_executor(), progress=kill_a_busy_worker,
        )  # fmt: skip
        assert killed and killed[0] not in client.nthreads()
    assert sorted(seen) == list(range(64))
    assert all(trial.times for trial in result.trials) and result.best.final
    assert len(tuning.load(path)[0].trials) == 64


@pytest.fixture
def command(source, tmp_path):
    (tmp_path / "module.spv").write_bytes(source.to_spirv()[0].binary)
    np.save(tmp_path / "data.npy", DATA)
    np.save(tmp_path / "twice.npy", 2 * DATA)
    arguments = f"tune module.spv -k twice -d cpu data.npy int32:1 {N} --global {N}".split()
    paths = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": str(Path(sf.__file__).parents[1]),
    }

    def command(*more, program=(sys.executable, "-m", "specfold")):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            [*program, *arguments, *more], cwd=tmp_path, env=os.environ | paths, **pipes
        )

    return command


def test_the_command_prints_json_and_fails_without_a_winner(command):
    space = ["--space", "delay=0,40", "--space", "x=16,48", "--local", "x"]
    output, errors = command(*space, "--reference", "data=twice.npy", "--json").communicate()
    report = json.loads(output or errors)
    assert dict(report["best"]["parameters"]) == {"delay": 0, "x": 16}
    assert [trial["status"] for trial in report["trials"]].count("failed") == 2

    native = [Path(sf.__file__).with_name("bin") / "specfold"]
    failing = command(*space, "--reference", "0=data.npy", program=native)
    output, errors = failing.communicate()
    assert (failing.returncode, "wrong: delay=0" in output, "no candidate" in errors) == (
        1,
        True,
        True,
    )
    misused = command("--space", "delay")
    assert "NAME=VALUE" in misused.communicate()[1] and misused.returncode == 2


def test_a_killed_search_keeps_its_results_and_leaves_no_process(command, tmp_path):
    path = tmp_path / "results.json"
    with command("--space", "fault=0,4", "--results", "results.json") as search:
        while not (path.exists() and tuning.load(path)):
            assert search.poll() is None
            time.sleep(0.02)
        [worker] = Path(f"/proc/{search.pid}/task/{search.pid}/children").read_text().split()
        search.kill()
    assert tuning.load(path)[0].best.parameters == {"fault": 0}
    deadline = time.monotonic() + 30
    while os.path.exists(f"/proc/{worker}/cwd"):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_the_bar_and_the_plot(tune, tmp_path, capsys):
    pytest.importorskip("matplotlib")
    result = tune({"delay": [0, 40], "fault": [0, 1]}, progress=True)
    assert "4/4, 2 failed" in capsys.readouterr().err
    figure = result.plot(tmp_path / "plot.svg")
    assert [axes.get_xlabel() for axes in figure.axes] == ["rank", "delay"]
    assert len(figure.axes[0].collections[0].get_offsets()) == 2


def test_the_example_tunes_and_runs_the_winner(python, opencl, device, tmp_path):
    examples = Path(__file__).parents[2] / "examples"
    (module := tmp_path / "matmul.spv").write_bytes(
        opencl(examples / "matmul.cl").to_spirv()[0].binary
    )
    script = "import runpy, sys; runpy.run_path(sys.argv.pop(1))"
    output = python(
        script,
        examples / "tune_matmul.py",
        device.id,
        "--size=128",
        "--trials=3",
        f"--module={module}",
    )
    assert "3 candidates" in output and "GFLOP/s" in output


def test_importing_specfold_leaves_the_tuner_out(python):
    assert python("import sys, specfold; print('specfold.tuning' in sys.modules)") == "False\n"
