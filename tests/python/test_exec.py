"""`specfold exec` and `specfold driver`, with real loaders and real programs."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import specfold as sf

PROGRAM = Path(sf.__file__).parent / "bin" / "specfold"
ROOT = Path(__file__).parents[2]
LOADER_SETTINGS = ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH"]
PRINT_PLATFORMS = "import pyopencl as cl; print(*(p.name for p in cl.get_platforms()), sep='\\n')"


@pytest.fixture(autouse=True)
def no_environment(tmp_path, monkeypatch):
    for name in ["CONDA_PREFIX", "VIRTUAL_ENV", *LOADER_SETTINGS]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.chdir(tmp_path)


def specfold(*arguments, status=0):
    done = subprocess.run([PROGRAM, *arguments], capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


@pytest.fixture
def driver():
    return specfold("driver", "path").strip()


@pytest.fixture
def clinfo():
    return shutil.which("clinfo") or pytest.skip("clinfo is not installed")


@pytest.fixture
def wheel_folder(tmp_path, monkeypatch):
    """The folder that the loader of PyOpenCL's wheel reads, in a virtual environment."""
    folder = tmp_path / "venv/lib/python3.12/site-packages/pyopencl/.libs"
    folder.mkdir(parents=True)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "venv"))
    return folder


def write_icd(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def offered(*options):
    folder = Path(specfold("exec", *options, "printenv", "OCL_ICD_VENDORS").strip())
    return sorted(file.read_text().strip() for file in folder.glob("*.icd"))


def test_clinfo_finds_specfold_alone_and_every_query_answers(clinfo):
    listed = specfold("exec", "--", clinfo, "--list")
    assert re.findall(r"Platform #\d+: (.*)", listed) == ["specfold"]
    assert sf.Device("cpu").name in listed
    report = specfold("exec", "--", clinfo)
    assert re.search(r"Device Version +OpenCL 3\.0", report)
    assert re.findall(r"<.*(?:error|size mismatch).*>", report) == []


def test_dpcpp_is_told_to_admit_every_device_unless_the_user_has_a_list(monkeypatch):
    monkeypatch.delenv("SYCL_DEVICE_ALLOWLIST", raising=False)
    assert specfold("exec", "printenv", "SYCL_DEVICE_ALLOWLIST") == "\n"
    monkeypatch.setenv("SYCL_DEVICE_ALLOWLIST", "DeviceType:gpu")
    assert specfold("exec", "printenv", "SYCL_DEVICE_ALLOWLIST") == "DeviceType:gpu\n"


def test_an_unchanged_pyopencl_program():
    pytest.importorskip("pyopencl")
    assert specfold("exec", sys.executable, "-c", PRINT_PLATFORMS) == "specfold\n"
    printed = specfold("exec", "--", sys.executable, ROOT / "examples/pyopencl_mandelbrot.py")
    assert "Platform: specfold" in printed

    c = np.add.outer(1j * np.linspace(-1.2, 1.2, 320), np.linspace(-2.2, 0.8, 576))
    z = np.zeros_like(c)
    for _ in range(255):
        z = np.where(abs(z) <= 2, z * z + c, z)
    area = (abs(z) <= 2).mean() * 3.0 * 2.4
    assert float(printed.split()[-1]) == pytest.approx(area, abs=0.02)


def test_arguments_stay_text():
    arguments = ["a b", "$HOME", "*", "; exit 3", "", "--also", "--", "--help"]
    echo = [sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"]
    assert json.loads(specfold("exec", "--", *echo, *arguments)) == arguments
    assert json.loads(specfold("exec", *echo, *arguments)) == arguments


@pytest.mark.parametrize("launcher", [[PROGRAM], [sys.executable, "-m", "specfold"]])
def test_the_process_its_status_and_its_signals_are_the_commands(launcher):
    def run(script):
        command = [*launcher, "exec", "--", "sh", "-c", script]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert int(process.stdout.read()) == process.pid
        return process.returncode

    assert run("echo $$; exit 42") == 42
    assert run("echo $$; kill -TERM $$") == -signal.SIGTERM
    assert run("echo $$; kill -PIPE $$") == -signal.SIGPIPE  # Python itself ignores this one.


def test_commands_that_cannot_run():
    Path("plain").touch()
    assert "cannot run 'no-such-program'" in specfold("exec", "no-such-program", status=127)
    assert "Permission denied" in specfold("exec", "./plain", status=126)
    assert "needs a command" in specfold("exec", "--also", "--", status=2)
    assert "no option '--only'" in specfold("exec", "--only", "true", status=2)
    assert "--also" in specfold("exec", "--help")


def test_other_drivers_are_hidden(driver, monkeypatch):
    write_icd("vendors/other.icd", "libother.so\n")
    monkeypatch.setenv("OCL_ICD_VENDORS", "vendors")
    monkeypatch.setenv("OCL_ICD_FILENAMES", "libanother.so")
    assert offered() == [driver]
    assert "libanother" not in specfold("exec", "env")


def test_drivers_inside_pyopencls_wheel_are_hidden(driver, wheel_folder):
    write_icd(wheel_folder / "other.icd", "libother.so\n")
    assert specfold("exec", "printenv", *LOADER_SETTINGS[:2]).splitlines() == [driver, driver]


@pytest.mark.parametrize(
    "settings",
    [
        {"OCL_ICD_VENDORS": "vendors"},
        {"OPENCL_VENDOR_PATH": "vendors"},
        {"OCL_ICD_VENDORS": "vendors/other.icd"},
        {"OCL_ICD_VENDORS": "other.icd", "OPENCL_VENDOR_PATH": "vendors"},
        {"OCL_ICD_VENDORS": "libother.so"},
    ],
)
def test_also_keeps_each_other_driver_once(driver, monkeypatch, settings):
    write_icd("vendors/other.icd", "libother.so")
    write_icd("vendors/again.icd", "libother.so\n")
    write_icd("vendors/older.icd", "/elsewhere/libspecfold_opencl.so\n")
    write_icd("vendors/notes.txt", "libnot.so\n")
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    assert offered("--also") == [driver, "libother.so"]


def test_also_keeps_condas_drivers(driver, monkeypatch):
    write_icd("conda/etc/OpenCL/vendors/other.icd", "libother.so\n")
    monkeypatch.setenv("CONDA_PREFIX", "conda")
    assert {driver, "libother.so"} <= set(offered("--also"))


def test_also_takes_condas_version_of_a_driver_that_the_system_has_too(monkeypatch):
    file = next(Path("/etc/OpenCL/vendors").glob("*.icd"), None)
    if file is None:
        pytest.skip("the system has no OpenCL driver")
    write_icd(f"conda/etc/OpenCL/vendors/{file.name}", "libnewer.so\n")
    monkeypatch.setenv("CONDA_PREFIX", "conda")
    assert {"libnewer.so", file.read_text().strip()} & set(offered("--also")) == {"libnewer.so"}


def test_a_folder_that_others_can_write_to_is_refused():
    folder = Path(f"specfold-{os.geteuid()}")
    folder.mkdir()
    folder.chmod(0o777)
    assert "only you can write" in specfold("exec", "true", status=1)


def test_an_installed_driver_is_found_without_exec(clinfo, monkeypatch):
    specfold("driver", "install", "--folder", "new folder")
    monkeypatch.setenv("OCL_ICD_VENDORS", "new folder")
    assert "Platform #0: specfold" in subprocess.check_output([clinfo, "--list"], text=True)


def test_installing_in_the_environment(driver, wheel_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "conda"))
    files = [wheel_folder / "specfold.icd", tmp_path / "conda/etc/OpenCL/vendors/specfold.icd"]
    write_icd(files[0], "/moved/away/libspecfold_opencl.so\n")
    write_icd(wheel_folder / "other.icd", "libother.so\n")

    assert json.loads(specfold("driver", "install", "--json")) == {"files": list(map(str, files))}
    assert [file.read_text() for file in files] == [driver + "\n"] * 2
    assert specfold("driver", "uninstall").splitlines() == [f"Removed {file}" for file in files]
    assert list(tmp_path.rglob("*.icd")) == [wheel_folder / "other.icd"]
    assert "not registered" in specfold("driver", "uninstall")


def test_every_user_can_read_a_registration():
    subprocess.run([PROGRAM, "driver", "install", "--folder", "new"], umask=0o077, check=True)
    assert [Path(p).stat().st_mode & 0o777 for p in ("new", "new/specfold.icd")] == [0o755, 0o644]


@pytest.mark.parametrize("action", ["install", "uninstall"])
@pytest.mark.parametrize("text", ["libother.so\n", "", "libspecfold_opencl.so\nmy notes\n", None])
def test_a_file_that_is_not_ours_stays(action, text):
    file = Path("vendors/specfold.icd")
    if text is None:
        write_icd("vendors/linked", text := "libspecfold_opencl.so\n")
        file.symlink_to("linked")
    else:
        write_icd(file, text)
    assert "not written by specfold" in specfold("driver", action, "--folder=vendors", status=1)
    assert file.read_text() == text
