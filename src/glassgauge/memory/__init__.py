"""What an RNN remembers, how that is laid out in its state, and what the crowding costs.

After Pratyaksh Sharma, "The Computational Role of Complex Representations in RNNs" (2025).
"""

from glassgauge.memory.analysis import analyse
from glassgauge.memory.approximation import approximation_error
from glassgauge.memory.capacity import memory_capacity
from glassgauge.memory.crowding import interference
from glassgauge.memory.eigenvalues import spectrum
from glassgauge.memory.features import feature_vectors, impulse_response
from glassgauge.memory.landscape import linear_optimum, loss_landscape
from glassgauge.memory.learning import learning_dynamics
from glassgauge.memory.linear import linear_loss
from glassgauge.memory.measured import measured_memory
from glassgauge.memory.on_data import memory_on_data
from glassgauge.memory.phases import phase_diagram
from glassgauge.memory.relu import relu_loss
from glassgauge.memory.sampling import sampled_loss
from glassgauge.memory.sparse_limit import sparse_limit_features, sparse_validity
from glassgauge.memory.toy import describe_toy
from glassgauge.memory.two_features import two_feature_boundary
from glassgauge.memory.two_units import two_unit_network
from glassgauge.memory.window import memory_window

__all__ = [
    "analyse",
    "approximation_error",
    "describe_toy",
    "feature_vectors",
    "impulse_response",
    "interference",
    "learning_dynamics",
    "linear_loss",
    "linear_optimum",
    "loss_landscape",
    "measured_memory",
    "memory_capacity",
    "memory_on_data",
    "memory_window",
    "phase_diagram",
    "relu_loss",
    "sampled_loss",
    "sparse_limit_features",
    "sparse_validity",
    "spectrum",
    "two_feature_boundary",
    "two_unit_network",
]
