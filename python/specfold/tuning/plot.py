"""Draws rankings with Matplotlib."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..tuned.ranking import Ranking, Trial


def draw(rankings: Sequence[Ranking]) -> Figure:
    figure = Figure(figsize=(12, 3.5 * len(rankings)), layout="constrained")
    for ranking, row in zip(
        rankings, figure.subfigures(len(rankings), squeeze=False).flat, strict=True
    ):
        timed = [trial for trial in ranking.trials if trial.times]
        values: dict[str | int, set[object]] = {}
        for trial in timed:
            for name, value in trial.parameters.items():
                values.setdefault(name, set()).add(value)
        varied = {name: _in_order(taken) for name, taken in values.items() if len(taken) > 1}
        by_rank, *others = row.subplots(
            1, 1 + len(varied), sharey=True, squeeze=False, width_ratios=[2] + [1] * len(varied)
        ).flat
        row.suptitle(f"{ranking.kernel} on {ranking.device}", parse_math=False)
        _scatter(by_rank, "rank", ranking, {rank: [trial] for rank, trial in enumerate(timed, 1)})
        by_rank.set_ylabel("time (ms)")
        if timed:
            by_rank.set_yscale("log")
            by_rank.legend()
        for axes, (name, taken) in zip(others, varied.items(), strict=True):
            columns = [[t for t in timed if t.parameters.get(name) == value] for value in taken]
            _scatter(axes, str(name), ranking, dict(enumerate(columns)))
            axes.set_xticks(range(len(taken)), map(str, taken), parse_math=False)
    return figure


def _in_order(values: set[object]) -> list[object]:
    return sorted(values, key=lambda v: (0, v) if isinstance(v, int | float) else (1, str(v)))


def _scatter(axes: Axes, label: str, ranking: Ranking, columns: dict[int, list[Trial]]) -> None:
    points = {t.key: (x, t.seconds * 1e3) for x, trials in columns.items() for t in trials}
    axes.set_xlabel(label, parse_math=False)
    axes.scatter([x for x, _ in points.values()], [y for _, y in points.values()], s=12, alpha=0.5)
    winner = ranking.trials[0].key if points else None
    for key, name, marker in ((winner, "winner", "*"), (ranking.baseline_key, "baseline", "s")):
        if key in points:
            axes.scatter(*points[key], s=70, marker=marker, label=name)
