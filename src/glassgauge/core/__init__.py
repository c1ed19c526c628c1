"""What every other folder builds on: measures, results, errors and small utilities."""

from glassgauge.core.errors import InputError
from glassgauge.core.measure import Measure
from glassgauge.core.result import LabelledArray, Result

__all__ = ["InputError", "LabelledArray", "Measure", "Result"]
