"""Finds the fastest values of a kernel's constants and local size. `specfold.tune` starts here."""

from ..tuned.ranking import Candidate, Ranking, Status, Trial, TuningError
from ..tuned.store import load
from .results import Result
from .search import tune

__all__ = ["Candidate", "Ranking", "Result", "Status", "Trial", "TuningError", "load", "tune"]
