"""Networks as frozen NumPy arrays, their forward passes, and the tasks that they are given."""

from glassgauge.models.delay import DelayTask
from glassgauge.models.inputs import SparseInput, StationaryInput
from glassgauge.models.rnn import Rnn

__all__ = ["DelayTask", "Rnn", "SparseInput", "StationaryInput"]
