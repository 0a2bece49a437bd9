"""A progress bar on one line of a terminal."""

import math
import shutil
import sys
import time
from collections.abc import Sequence

from ..tuned.ranking import Ranking, format_seconds

_WIDTH = 24


class ProgressBar:
    def __init__(self, total: int | None, seconds: float | None) -> None:
        self._total, self._seconds, self._start = total, seconds, time.monotonic()

    def show(self, rankings: Sequence[Ranking]) -> None:
        trials = [trial for ranking in rankings for trial in ranking.by_key.values()]
        done, timed = len(trials), [trial.seconds for trial in trials if trial.times]
        elapsed = time.monotonic() - self._start
        share = min(1, max(done / (self._total or math.inf), elapsed / (self._seconds or math.inf)))
        line = f"[{'#' * round(share * _WIDTH):{_WIDTH}}] {done}"
        line += f"/{self._total}" if self._total else ""
        line += f", {done - len(timed)} failed, {elapsed:.0f} s"
        line += f", best {format_seconds(min(timed))}" if timed and len(rankings) == 1 else ""
        columns = shutil.get_terminal_size().columns - 1
        print(f"\r{line[:columns]:{columns}}", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        print(file=sys.stderr)
