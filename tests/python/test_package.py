"""The package as a user meets it: its import, its command, its examples and its manual."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import specfold as sf

ROOT = Path(__file__).parents[2]


def test_the_import_loads_no_other_package_and_starts_no_thread(python):
    script = """
        import os, sys
        before = set(sys.modules)
        import specfold
        loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
        loaded.discard("nanobind_backend")  # The wheel's binding layer.
        print(*loaded - sys.stdlib_module_names, len(os.listdir("/proc/self/task")))
    """
    assert python(script).split() == ["specfold", "1"]


def test_every_public_name_exists():
    assert [name for name in sf.__all__ if not hasattr(sf, name)] == []


def test_a_bare_machine_has_the_cpu_and_says_why_it_has_no_more(tmp_path):
    script = f"""if True:
        import sys
        sys.path[:] = {sys.path!r}
        import specfold as sf
        queue = sf.Queue()
        out, x = queue.zeros(4, "f4"), queue.to_device(bytearray(b"\\0\\0\\x80\\x3f" * 4))
        kernel = sf.load(sys.argv[1]).build(queue.device, {{0: 2}})["triad"]
        queue.launch(kernel, [out, x, x], 4)
        assert out.numpy().tolist() == [3] * 4
        assert [device.id for device in sf.devices()] == ["cpu"]
        reasons = dict(sf.unavailable_devices())
        assert reasons["cuda"] and reasons["opencl"], reasons
    """
    no_drivers = {
        "OCL_ICD_VENDORS": str(tmp_path),
        "CUDA_VISIBLE_DEVICES": "",
        "HOME": str(tmp_path),
    }
    command = [sys.executable, "-c", script, ROOT / "bench/kernels/triad.spv"]
    subprocess.run(command, env=no_drivers, check=True)


def test_the_command():
    assert "cpu" in subprocess.check_output(
        [sys.executable, "-m", "specfold", "devices"], text=True
    )


def test_the_readmes_example(python):
    code = (ROOT / "examples/quickstart.py").read_text()
    assert code in (ROOT / "README.md").read_text()
    assert python(code).strip() == code.rpartition("# ")[2].strip()


def test_the_demo_blurs_its_picture(device, tmp_path):
    image = pytest.importorskip("PIL.Image")
    path = tmp_path / "demo.png"
    options = ["--device", device.id, "--radius", "0", "3", "--output", path]
    subprocess.run([sys.executable, ROOT / "examples/demo.py", *options], check=True)
    original, sharp, blurred = np.split(np.asarray(image.open(path)), 3, axis=1)
    assert (sharp == original).all()
    assert (blurred > 200).sum() > 5 * (original > 200).sum()  # Each lamp has become a disc.


@pytest.mark.parametrize(
    "page",
    [
        "docs/tutorial.md",
        "docs/python.md",
        "docs/commands.md",
        "docs/dpctl.md",
        "docs/images.md",
        "docs/tuning.md",
        "docs/debugging.md",
    ],
)
def test_the_manuals_examples_run(python, page, tmp_path):
    """A page's Python blocks are one script. A C block that starts with `// NAME` is that file."""
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    for folder in ("bench", "examples"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    for language, text in blocks:
        if language == "c" and (name := re.match(r"// (\w+\.\w+)\n", text)):
            (tmp_path / name[1]).write_text(text)
    script = "".join(text for language, text in blocks if language == "python")
    printed = python(f"import os; os.chdir({str(tmp_path)!r})\n{script}", SPECFOLD_DEVICE="cpu")
    assert printed.splitlines() == re.findall(r"^ *print\(.*\)  # (.*)", script, re.M)


def test_the_benchmarks_kernels_are_right(device, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(ROOT / "bench"), *sys.path])
    import compare
    import runtimes

    runtime = runtimes.Specfold(device.id)
    for make in compare.MAKERS.values():
        work = make(np.random.default_rng(0), 1)
        arguments = [runtime.upload(a) if isinstance(a, np.ndarray) else a for a in work.arguments]
        kernel = runtime.build(work)
        runtime.launcher(kernel, work.global_size, work.local_size, arguments)()
        assert work.error(arguments[0].numpy()) <= work.tolerance, work.name
        if device.backend == "cpu":
            assert kernel.report.vector_width > 1, (work.name, kernel.report.fallback_reason)
