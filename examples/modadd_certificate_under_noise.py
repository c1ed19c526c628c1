"""Add noise to a hand-built integrator, and watch the proof give out before the accuracy does."""

import numpy as np

import glassgauge
from glassgauge.modadd import integrator
from glassgauge.models import ModaddTables

ideal, rng = integrator(59, [3, 15, 17]), np.random.default_rng(0)
noise = ideal.O.std() * rng.standard_normal(ideal.O.shape)

print("noise  accuracy  certified  frequencies needed")
for size in (0, 0.003, 0.01, 0.02, 0.03, 0.1, 1, 3):
    noisy = ModaddTables(ideal.A, ideal.B, ideal.O + size * noise)
    result = glassgauge.explain_modadd(noisy, operation="add")
    accuracy, certified = result.value("accuracy"), result.value("certified_accuracy")
    needed = result.value("certificate_size") if certified else "-"
    print(f"{size:5}  {accuracy:8.1%}  {certified:9.1%}  {needed:>18}")
