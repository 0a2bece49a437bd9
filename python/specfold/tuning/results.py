"""What `tune` returns."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

# Pickles of version 0.1 look for all of these here.
from ..tuned.ranking import Candidate as Candidate
from ..tuned.ranking import Ranking, Trial, TuningError
from ..tuned.ranking import Status as Status

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass
class Result:
    """A ranking for each kind of device. With only one, its members can be read here."""

    by_device: Mapping[str, Ranking]
    resumed: int = 0
    """How many trials came from the results file."""

    @property
    def ranking(self) -> Ranking:
        if len(self.by_device) != 1:
            kinds = "; ".join(self.by_device)
            raise TuningError(
                f"times of different devices do not compare; pick from by_device: {kinds}"
            )
        return next(iter(self.by_device.values()))

    @property
    def best(self) -> Trial:
        return self.ranking.best

    @property
    def trials(self) -> list[Trial]:
        return self.ranking.trials

    @property
    def baseline(self) -> Trial | None:
        return self.ranking.baseline

    @property
    def speedup(self) -> float | None:
        return self.ranking.speedup

    def table(self, rows: int | None = 10) -> str:
        return "\n\n".join(ranking.table(rows) for ranking in self.by_device.values())

    def plot(self, path: str | os.PathLike[str] | None = None) -> Figure:
        """Time by rank and by each parameter, a row for each device. Needs Matplotlib."""
        from .plot import draw

        figure = draw(list(self.by_device.values()))
        if path is not None:
            figure.savefig(path)
        return figure

    def __str__(self) -> str:
        return self.table()
