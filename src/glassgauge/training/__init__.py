"""Trainers. They return models, and take callbacks for scoring and progress."""

from glassgauge.training.delay import DelayNetworks, train_delay_population
from glassgauge.training.lanes.adamw import AdamW
from glassgauge.training.lanes.population import Population

__all__ = ["AdamW", "DelayNetworks", "Population", "train_delay_population"]
