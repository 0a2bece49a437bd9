"""Prints the figures that `compare.py --json` saved as Markdown, and draws their chart.

Several files are merged, so a long comparison can be measured in parts.
"""

import argparse
import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path

import more_workloads
import workloads
from markdown import milliseconds, print_table

SETS = {
    "ten": [make.__name__ for make in workloads.MAKERS],
    "six": [make.__name__ for make in more_workloads.MAKERS],
}
KERNELS = SETS["ten"] + SETS["six"]
MEMORY_BOUND = [make.__name__ for make in workloads.MEMORY_BOUND + more_workloads.MEMORY_BOUND]
FILLS = [f"fill {bits}" for bits in (8, 16, 32, 64, 128)]
FORMAT = 1


@dataclass
class Results:
    """Seconds by runtime and figure, the subject first; and the bytes that each figure moves."""

    seconds: dict[str, dict[str, float | None]] = field(default_factory=dict)
    traffic: dict[str, int] = field(default_factory=dict)

    def save(self, path):
        path.write_text(json.dumps({"format": FORMAT, **asdict(self)}, indent=1) + "\n")

    def merge(self, path):
        saved = json.loads(path.read_text())
        if saved.get("format") != FORMAT:
            raise SystemExit(f"{path} was not written by this version of compare.py")
        if self.seconds and list(saved["seconds"]) != list(self.seconds):
            raise SystemExit(f"{path} compares other runtimes than {', '.join(self.seconds)}")
        for runtime, column in saved["seconds"].items():
            self.seconds.setdefault(runtime, {}).update(column)
        self.traffic |= saved["traffic"]

    def measured(self, figures):
        return [figure for figure in figures if figure in next(iter(self.seconds.values()))]

    def times(self, figure):
        return [column[figure] for column in self.seconds.values()]

    def ratio(self, figure):
        """The best peer's time over the subject's: 0 for a wrong result, None without a peer."""
        subject, *peers = self.times(figure)
        best = min(filter(None, peers), default=None)
        return best and (best / subject if subject else 0.0)


def print_times(results, title, figures, prefix=""):
    rows = []
    for figure in results.measured(figures):
        ratio = results.ratio(figure)
        times = map(milliseconds, results.times(figure))
        rows.append([figure.removeprefix(prefix), *times, "" if ratio is None else f"{ratio:.2f}"])
    if rows:
        print_table([f"{title}, ms", *results.seconds, "ratio"], rows)


def print_bandwidth(results):
    """The fastest copy of any runtime, reads and writes together, counts as all there is."""
    figures = results.measured(f"run {name}" for name in MEMORY_BOUND)
    if not figures or not results.measured(["copy"]) or not any(results.times("copy")):
        return
    peak = results.traffic["copy"] / min(filter(None, results.times("copy")))
    rows = []
    for figure in figures:
        rates = [time and results.traffic[figure] / time for time in results.times(figure)]
        cells = (f"{rate / 1e9:.1f} ({rate / peak:.0%})" if rate else "WRONG" for rate in rates)
        rows.append([figure.removeprefix("run "), f"{results.traffic[figure] / 1e6:.0f}", *cells])
    print_table([f"GB/s (share of a copy's {peak / 1e9:.1f})", "MB", *results.seconds], rows)


def print_means(results):
    groups = {
        f"{kind}, the {name} kernels": [f"{kind} {kernel}" for kernel in kernels]
        for kind in ("run", "specialize")
        for name, kernels in SETS.items()
    } | {"fill": FILLS}
    rows = []
    for title, figures in groups.items():
        ratios = [r for r in map(results.ratio, results.measured(figures)) if r is not None]
        if ratios:
            mean = statistics.geometric_mean(ratios) if all(ratios) else 0.0
            part = f" (only {len(ratios)})" if len(ratios) < len(figures) else ""
            rows.append([title + part, f"{mean:.2f}", f"{min(ratios):.2f}"])
    if rows:
        print_table(["ratio", "geometric mean", "worst"], rows)


def print_tables(results):
    for kind in ("run", "specialize"):
        print_times(results, kind, [f"{kind} {name}" for name in KERNELS], f"{kind} ")
    print_times(results, "commands", ["launch and wait", *FILLS, "copy"])
    print_bandwidth(results)
    print_means(results)


def draw_chart(results, path):
    from matplotlib import rc_context, ticker
    from matplotlib.figure import Figure

    subject, *peers = results.seconds
    names = [name for name in KERNELS if results.measured([f"run {name}"])]
    names = [name for name in names if results.ratio(f"run {name}")]
    if not names:
        print("No chart: it needs a kernel that both the subject and a peer ran.")
        return
    chart = Figure(figsize=(8, 1.2 + 0.26 * len(names)), layout="constrained")
    chart.suptitle(
        f"{subject}: times as fast as {'the faster of ' * (len(peers) > 1)}{' and '.join(peers)}"
    )
    for axes, kind in zip(chart.subplots(1, 2, sharey=True), ("run", "specialize"), strict=True):
        ratios = [results.ratio(f"{kind} {name}") for name in names]
        colours = ["#2a7ab0" if ratio >= 1 else "#d9822b" for ratio in ratios]
        bars = axes.barh(names, [ratio - 1 for ratio in ratios], left=1, color=colours)
        axes.bar_label(bars, [f"{ratio:.2f}" for ratio in ratios], padding=3, fontsize=8)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set_xscale("log", base=2)
        axes.set(title=kind, xlim=(min(*ratios, 1) / 1.4, max(*ratios, 1) * 1.5))
        axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
        axes.spines[["top", "right"]].set_visible(False)
    axes.invert_yaxis()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "specfold"}):
        chart.savefig(path, metadata={"Date": None})
    print(f"Wrote {path}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--chart", type=Path, help="draw this .svg or .png in place of the tables")
    options = parser.parse_args()
    results = Results()
    for path in options.files:
        results.merge(path)
    if options.chart:
        draw_chart(results, options.chart)
    else:
        print_tables(results)


if __name__ == "__main__":
    main()
