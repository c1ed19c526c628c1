"""Networks as frozen NumPy arrays, their forward passes, and the tasks that they are given."""

from glassgauge.models.cells import ElmanCell, GruCell, LstmCell
from glassgauge.models.delay import DelayTask
from glassgauge.models.inputs import SparseInput, StationaryInput
from glassgauge.models.modadd import ModaddNetwork, ModaddTables
from glassgauge.models.modadd_mlp import ModaddMlp
from glassgauge.models.modadd_transformer import ModaddTransformer
from glassgauge.models.rnn import Rnn
from glassgauge.models.stack import RecurrentStack
from glassgauge.models.toy import ToyModel, ToyTask

__all__ = [
    "DelayTask",
    "ElmanCell",
    "GruCell",
    "LstmCell",
    "ModaddMlp",
    "ModaddNetwork",
    "ModaddTables",
    "ModaddTransformer",
    "RecurrentStack",
    "Rnn",
    "SparseInput",
    "StationaryInput",
    "ToyModel",
    "ToyTask",
]
