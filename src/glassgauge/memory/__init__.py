"""What an RNN remembers, how that is laid out in its state, and what the crowding costs.

After Pratyaksh Sharma, "The Computational Role of Complex Representations in RNNs" (2025).
"""

from glassgauge.memory.analysis import analyse
from glassgauge.memory.delay.approximation import approximation_error
from glassgauge.memory.delay.learning import learning_dynamics
from glassgauge.memory.delay.linear_readout import linear_loss
from glassgauge.memory.delay.relu_readout import relu_loss
from glassgauge.memory.delay.sampling import sampled_loss
from glassgauge.memory.delay.sparse_limit import sparse_limit_features, sparse_validity
from glassgauge.memory.features import feature_vectors, impulse_response
from glassgauge.memory.linear.capacity import memory_capacity
from glassgauge.memory.linear.eigenvalues import spectrum
from glassgauge.memory.linear.window import memory_window
from glassgauge.memory.measured.on_data import memory_on_data
from glassgauge.memory.measured.on_random import measured_memory
from glassgauge.memory.overlap import interference
from glassgauge.memory.spatial.toy import describe_toy
from glassgauge.memory.spatial.two_features import two_feature_boundary
from glassgauge.memory.two_unit.landscape import linear_optimum, loss_landscape
from glassgauge.memory.two_unit.parameters import two_unit_network
from glassgauge.memory.two_unit.phases import phase_diagram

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
