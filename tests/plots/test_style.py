from itertools import pairwise

from glassgauge.plots.style import axes_for


def test_the_ticks_of_tiny_values_do_not_overlap():
    ax = axes_for(None)
    ax.set_xlim(-6e-5, 1.6e-4)
    ax.set_xticks([step * 2.5e-5 for step in range(-2, 7)])
    ax.figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))
