"""The order in which points are tried."""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator
from typing import Any

from ..errors import InvalidError
from ..tuned.ranking import Trial, TuningError
from .space import Point, Space

_MOST_TO_SHUFFLE = 1_000_000
_MOST_MISSES = 8


class Strategy:
    """Goes through the points in a fixed order."""

    batch = 16
    """How many points to take before any result comes back."""

    def __init__(self, points: Iterable[Point]) -> None:
        self._points = iter(points)
        self._taken: set[frozenset[Any]] = set()

    def ask(self) -> Point | None:
        """A point that is new, or None when none is left."""
        return next(filter(self._take, self._points), None)

    def tell(self, trial: Trial) -> None:
        """Takes note of a trial, which need not have been asked for."""
        self._take(trial.parameters)

    def _take(self, point: Point) -> bool:
        before = len(self._taken)
        self._taken.add(frozenset(point.items()))
        return len(self._taken) > before


class Adaptive(Strategy):
    """Follows an Optuna sampler, and falls back on chance when that only repeats itself."""

    batch = 4

    def __init__(self, space: Space, sampler: Any, seed: int) -> None:
        try:
            import optuna
        except ImportError as error:
            raise TuningError("this strategy needs Optuna: pip install 'specfold[tune]'") from error
        super().__init__(_shuffled(space, seed))
        self._optuna, self._space = optuna, space
        # Values are sampled by position, so that neighbours in a list are taken to be alike.
        self._positions: dict[str, Any] = {
            repr(name): optuna.distributions.IntDistribution(0, len(taken) - 1)
            for name, taken in space.axes.items()
        }
        self._study = optuna.create_study(sampler=sampler or optuna.samplers.TPESampler(seed=seed))
        self._asked: dict[frozenset[Any], Any] = {}

    def ask(self) -> Point | None:
        for _ in range(_MOST_MISSES):
            asked = self._study.ask(self._positions)
            point = {
                name: taken[asked.params[repr(name)]] for name, taken in self._space.axes.items()
            }
            if not self._space.allows(point):
                self._study.tell(asked, float("inf"))
            elif self._take(point):
                self._asked[frozenset(point.items())] = asked
                return point
            else:
                self._study.tell(asked, state=self._optuna.trial.TrialState.FAIL)
        return super().ask()

    def tell(self, trial: Trial) -> None:
        super().tell(trial)
        if (asked := self._asked.pop(frozenset(trial.parameters.items()), None)) is not None:
            self._study.tell(asked, trial.seconds)
        elif self._space.holds(trial):
            axes = self._space.axes
            params = {
                repr(name): axes[name].index(value) for name, value in trial.parameters.items()
            }
            self._study.add_trial(
                self._optuna.trial.create_trial(
                    params=params, distributions=self._positions, value=trial.seconds
                )
            )


def _shuffled(space: Space, seed: int) -> Iterator[Point]:
    chance = random.Random(seed)
    if space.size <= _MOST_TO_SHUFFLE:
        indices: Iterable[int] = chance.sample(range(space.size), space.size)
    else:
        indices = (chance.randrange(space.size) for _ in range(_MOST_TO_SHUFFLE))
    yield from filter(space.allows, map(space.at, indices))
    yield from space  # Whatever chance has missed.


def make_strategy(choice: Any, space: Space, seed: int) -> Strategy:
    if choice == "exhaustive":
        return Strategy(space)
    if choice == "random":
        return Strategy(_shuffled(space, seed))
    if choice == "optuna":
        return Adaptive(space, None, seed)
    if hasattr(choice, "sample_independent"):
        return Adaptive(space, choice, seed)
    raise InvalidError(
        f"strategy must be 'exhaustive', 'random', 'optuna' or an Optuna sampler, not {choice!r}"
    )
