"""The one training job that glassgauge and all its peers are timed on."""

MODELS = 1024
LENGTH, DELAY, DENSITY = 25, 7, 0.5
LR, WEIGHT_DECAY, BETAS, EPSILON = 5e-3, 0.01, (0.9, 0.999), 1e-8
