"""Finds the fastest values of a kernel's constants and local size. `specfold.tune` starts here."""

from .results import Candidate, Ranking, Result, Status, Trial, TuningError
from .search import tune
from .store import load

__all__ = ["Candidate", "Ranking", "Result", "Status", "Trial", "TuningError", "load", "tune"]
