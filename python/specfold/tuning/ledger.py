"""The trials of one search as they come in, kept in step with the results file."""

from __future__ import annotations

import time
from dataclasses import replace

from ..tuned import store
from ..tuned.identity import Fingerprints, Identity
from ..tuned.ranking import Candidate, Ranking, Trial
from .problem import Problem
from .space import Space

_FINALISTS = 5
# Saving may take one part in this many of the time; a large file is saved less often.
_SAVING_SHARE = 10


class Ledger:
    def __init__(
        self,
        problem: Problem,
        label: str,
        space: Space,
        baseline: Candidate,
        path: store.StrPath | None,
    ) -> None:
        self._kernel, self._label = problem.kernel, label
        self._space, self._baseline, self._path = space, baseline, path
        kernel = Identity(Fingerprints(problem.source), problem.kernel)
        self._code, self._source = (kernel.code, kernel.source) if path else ("", "")
        self._conditions = problem.conditions() if path else ""
        stored = store.read(path, missing_ok=True) if path else []
        earlier = store.searches_of(kernel, (s for s in stored if s.ranking.problem == label))
        self._earlier = {search.ranking.device: search for search in earlier}
        self._searches: dict[str, store.Search] = {}
        self._next_save = 0.0
        self.resumed = 0
        self.save()  # A path that cannot be written is found before any work is done.

    @property
    def rankings(self) -> dict[str, Ranking]:
        return {device: search.ranking for device, search in self._searches.items()}

    def open(self, device: str) -> Ranking:
        """The ranking of a kind of device, with what the file knows of it."""
        if device not in self._searches:
            ranking = Ranking(self._kernel, self._label, device, baseline_key=self._baseline.key)
            search = store.Search(ranking, self._code, self._conditions, source=self._source)
            self._searches[device] = search
            if earlier := self._earlier.get(device):
                self._resume(search, earlier)
        return self._searches[device].ranking

    def add(self, device: str, trial: Trial) -> None:
        self.open(device).by_key[trial.key] = trial
        if time.monotonic() >= self._next_save:
            self.save()

    def fastest(self) -> dict[str, float]:
        return {
            device: min(trial.seconds for trial in ranking.by_key.values())
            for device, ranking in self.rankings.items()
            if ranking.by_key
        }

    def leaders(self) -> dict[str, list[Trial]]:
        """The best few and the baseline, of each device that has no winner yet."""
        leaders = {}
        for device, ranking in self.rankings.items():
            timed = [trial for trial in ranking.trials if trial.times]
            # A baseline that has outlived the other finalists has not beaten the rest.
            if len(timed) == sum(t.final for t in timed) or any(
                t.final and t.key != self._baseline.key for t in timed
            ):
                continue
            best = sorted(timed, key=lambda trial: trial.seconds)[:_FINALISTS]
            leaders[device] = [t for t in timed if t in best or t.key == self._baseline.key]
        return leaders

    def save(self) -> None:
        if self._path:
            start = time.monotonic()
            store.save(self._path, [s for s in self._searches.values() if s.ranking.by_key])
            self._next_save = start + _SAVING_SHARE * (time.monotonic() - start)

    def _resume(self, search: store.Search, earlier: store.Search) -> None:
        for trial in (*earlier.others, *earlier.ranking.by_key.values()):
            if not trial.times and earlier.conditions != search.conditions:
                continue
            if trial.key == self._baseline.key or self._space.holds(trial):
                search.ranking.by_key[trial.key] = replace(trial, final=False)
                self.resumed += 1
            else:
                search.others += (trial,)
