import numpy as np

from glassgauge import memory, models, plots


def test_the_memory_curve_of_several_inputs_is_a_mean_and_is_not_called_a_sum():
    result = memory.memory_capacity(models.Rnn(np.diag([0.5, 0.8]), np.eye(2)))
    ax = plots.plot_capacity(result)
    assert ax.lines[-1].get_ydata()[0] == result.value("capacity_per_lag")[0] / 2
    assert ax.get_ylabel() == "memory capacity (R²)"
