"""What an RNN remembers, how that is laid out in its state, and what the crowding costs.

After Pratyaksh Sharma, "The Computational Role of Complex Representations in RNNs" (2025).
"""

from glassgauge.memory.analysis import analyse
from glassgauge.memory.capacity import memory_capacity
from glassgauge.memory.features import feature_vectors, impulse_response
from glassgauge.memory.linear_loss import linear_loss
from glassgauge.memory.measured import measured_memory
from glassgauge.memory.sampled_loss import sampled_loss
from glassgauge.memory.spectrum import spectrum
from glassgauge.memory.window import memory_window

__all__ = [
    "analyse",
    "feature_vectors",
    "impulse_response",
    "linear_loss",
    "measured_memory",
    "memory_capacity",
    "memory_window",
    "sampled_loss",
    "spectrum",
]
