"""No OpenCL C ends, hangs or disturbs the process that compiles it."""

import os
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import specfold as sf

COMPILE = """
    import sys
    from pathlib import Path
    import specfold as sf

    def handled_signals():
        status = Path("/proc/self/status").read_text().splitlines()
        [mask] = [int(line.split()[1], 16) for line in status if line.startswith("SigCgt")]
        return mask % 2**31  # The C library has signals of its own for threads.

    before = handled_signals()
    try:
        sf.load(sys.argv[1], sys.argv[2:])
    except sf.BuildError as error:
        print(str(error)[-3000:])
    assert handled_signals() == before
    assert "after" in sf.load_source("kernel void after() {}").kernels
"""
DEEP = 200_000
CPP = "-cl-std=CLC++2021"


def body(statements):
    return f"kernel void k(global int* p, int a) {{ {statements} }}"


def doubling(first, uses):
    lines = [f"#define M{n + 1} M{n} M{n}" for n in range(60)]
    return "\n".join([f"#define M0 {first}", *lines, uses])


RUNAWAYS = {
    "parentheses": (body(f"*p = {'(' * DEEP}a{')' * DEEP};"), "nest"),
    "braces": (body("{" * DEEP + "}" * DEEP), "nest"),
    "negations": (body(f"*p = {'!' * DEEP}a;"), "nested too deeply"),
    "casts": (body(f"*p = {'(int)' * DEEP}a;"), "nested too deeply"),
    "sum": (body(f"*p = a{' + a' * DEEP};"), "50,000 operators"),
    "sum of sums": (body(f"*p = {'(' * 9}a{(' + a' * 20_000 + ')') * 9};"), "50,000 operators"),
    "commas": (body(f"a{', a' * DEEP};"), "50,000 operators"),
    "assignments": (body(f"{'a = ' * DEEP}1;"), "nested too deeply"),
    "choices": (body("if (a) ; else " * DEEP + ";"), "4,000 statements"),
    "loops": (body("for (;;) " * DEEP + ";"), "4,000 statements"),
    "stars": (body(f"int {'*' * DEEP}q;"), "nested too deeply"),
    "cases": (body(f"switch (a) {{ {'case 1:' * DEEP} ; }}"), "50,000 operators"),
    "condition": (f"#if {'(' * 10 * DEEP}1\n#endif", "nested too deeply"),
    "macros of nothing": (doubling("", "M60"), "4,000,000 macros"),
    "macros of something": (doubling(";" * 50, "M60"), "4,000,000 tokens"),
    "macro arguments": ("#define D(x) x x\n" + "D(" * 60 + ";" + ")" * 60, "too large"),
    "include of itself": ('#include "k.cl"', "nested too deeply"),
    "endless file": ('#include "/dev/zero"', "cannot open"),
    "long table": ("constant int t[] = {[2000000000] = 1};", "2 GiB"),
    "long text": (" " * (33 << 20), "32 MiB"),
    "crash pragma": ("#pragma clang __debug crash", "pragma"),
    "overflow pragma": ('_Pragma("clang __debug overflow_stack")', "pragma"),
    "null block": (body("void (^b)(void) = 0; b();"), "crashes", "-cl-std=CL2.0"),
    "block from a statement": (
        body("void (^b)(void) = ({ ^{}; }); b();"),
        "crashes",
        "-cl-std=CL2.0",
    ),
    "module pragma": ("#pragma clang module build m\n#pragma clang module endbuild", "pragma"),
    "templates": ("template <int n> struct S : S<n + 1> {}; S<0> s;", "depth", CPP),
    "constexpr": ("constexpr int f(int n) { return f(n + 1); } int t[f(0)];", "depth", CPP),
}


@pytest.mark.parametrize("name", RUNAWAYS)
def test_a_runaway_source_is_refused(python, tmp_path, name):
    text, reason, *options = RUNAWAYS[name]
    (tmp_path / "k.cl").write_text(text)
    assert re.search(reason, python(COMPILE, tmp_path / "k.cl", *options))


def test_the_host_sees_no_child_of_the_compiler(python):
    script = """
        import os, signal
        import specfold as sf

        seen = []
        signal.signal(signal.SIGCHLD, lambda *_: seen.append("SIGCHLD"))
        for text in ["", "void (^b)(void) = 0; b();"]:
            try:
                sf.load_source(f"kernel void k() {{ {text} }} // {os.getpid()}", ["-cl-std=CL2.0"])
            except sf.BuildError:
                seen.append("error")
        try:
            seen.append(os.waitpid(-1, os.WNOHANG | 0x40000000))  # __WALL finds every kind.
        except ChildProcessError:
            print(seen)
    """
    assert python(script).strip() == "['error']"


def test_hints_that_would_exhaust_memory_are_dropped():
    loop = "\n#pragma unroll 2000\nfor (int {0} = 0; {0} < 2000; ++{0})"
    text = "int f0(int x) { return x * x + 1; }\n"
    for n in range(40):
        text += f"__attribute__((always_inline)) int f{n + 1}(int x) {{ return f{n}(f{n}(x)); }}\n"
    text += "kernel void calls(global int* p) { *p = f40(*p); }"
    text += body("\n#pragma unroll 50000000\nfor (int i = 0; i < 50000000; ++i) p[i] = a * i;")
    text += body("".join(map(loop.format, "ijk")) + "p[i * j] += k;").replace("void k", "void nest")
    assert list(sf.load_source(text).kernels) == ["calls", "k", "nest"]


def test_a_pipe_is_not_read(tmp_path):
    os.mkfifo(tmp_path / "silent.h")
    with pytest.raises(sf.BuildError, match=r"silent\.h"):
        sf.load_source('#include "silent.h"', [f"-I{tmp_path}"])


@pytest.mark.parametrize(
    "statements",
    [
        f"*p = a{' + a' * 20_000};",
        f"*p = {'(' * 1000}a * 20001{')' * 1000};",
        "".join(f"if (a == {n}) *p = {n} * 20001; else " for n in range(300)) + "*p = 0;",
        "if (0) {} for (; 0;) ; do {} while (0);" * 5000 + "*p = a * 20001;",
        f"constant int t[] = {{{'20001, ' * 100_000}}}; *p = t[a] * a;",
    ],
    ids=["sum", "parentheses", "choices", "statements", "table"],
)
def test_a_long_source_within_the_limits_runs(statements):
    out = np.zeros(1, np.int32)
    kernel = sf.load_source(body(statements)).build("cpu")["k"]
    sf.Queue("cpu").launch(kernel, [out, 3], 1).wait()
    assert out[0] == 3 * 20001


@pytest.mark.parametrize("option", ["-mllvm -debug", "-load x.so", "-Xclang -v", "-fplugin=x.so"])
def test_options_cannot_reach_into_the_process(option):
    with pytest.raises(sf.InvalidError, match=option.split()[0]):
        sf.load_source(body(""), [option])


def test_threads_compile_at_once():
    def compile_one(n):
        try:
            return sf.load_source(f"#warning w{n}\nkernel void k{n}() {{ {'?' * (n % 2)} }}").log
        except sf.BuildError as error:
            return str(error)

    with ThreadPoolExecutor(8) as threads:
        for n, log in enumerate(threads.map(compile_one, range(32))):
            assert re.findall(r"warning: (w\d+)", log) == [f"w{n}"]
            assert ("source.cl:2:" in log) == (n % 2 == 1)


def test_the_compiler_is_loaded_only_for_a_source_that_is_not_cached(python, tmp_path):
    script = """
        import sys
        from pathlib import Path
        import specfold as sf
        is_loaded = lambda: "specfold_clang" in Path("/proc/self/maps").read_text()
        print(is_loaded(), *sf.load(sys.argv[1]).kernels, is_loaded())
    """
    (tmp_path / "k.cl").write_text(
        '#if __has_include("name.h")\n#include "name.h"\n#endif\n'
        "kernel void NAME() {}\nvoid missing(void);\nkernel void refused() { missing(); }"
    )

    def compile_once():
        return python(script, tmp_path / "k.cl", SPECFOLD_CACHE=tmp_path / "cache", PATH="").split()

    for name in ("NAME", "first", "second"):
        assert compile_once() == ["False", name, "refused", "True"]
        assert compile_once() == ["False", name, "refused", "False"]
        (tmp_path / "name.h").write_text(f"#define NAME {'first' if name == 'NAME' else 'second'}")
