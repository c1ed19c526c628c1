"""The words for the measures of `dynamics`."""

from glassgauge.words.entry import Words

SEARCH = {
    "held_input": Words("held inputs", "The inputs that were held still, one search for each."),
    "fixed_point_count": Words(
        "fixed points found", "The fixed points found under all held inputs. A line counts once."
    ),
    "fixed_point_count_per_hold": Words(
        "fixed points found", "The count for each search.", by="held input"
    ),
    "index_sum": Words(
        "sum of the points' indices",
        "The sum of sign det(I − J) over the points. Unless it is 1, one was missed.",
    ),
    "long_run": Words(
        "long-run behaviour", "What the state does when it is left to run under each held input."
    ),
    "slow_point_count": Words(
        "slow points found", "The places where the speed has a low minimum, but is not 0."
    ),
    "line_attractor_count": Words(
        "line attractors found",
        "The curves that the state falls onto, and then hardly moves along.",
    ),
    "cycle_count": Words("cycles found", "The cycles that the state was drawn into."),
    "component_share": Words(
        "share of the variance",
        "The share of the states' variance along each principal component.",
        by="component",
    ),
    "variables": Words("task variables", "The variables that can colour the trajectories."),
}
POINTS = {
    "fixed_point_hold": Words(
        "held input", "Which input was held, counted from 0.", by="fixed point"
    ),
    "fixed_point_unstable_modes": Words(
        "unstable modes",
        "The eigenvalues of the Jacobian that lie outside the circle.",
        by="fixed point",
    ),
    "fixed_point_stable": Words(
        "stability", "Whether the state returns to each after any small nudge.", by="fixed point"
    ),
    "fixed_point_radius": Words(
        "spectral radius",
        "The size of the largest eigenvalue of the Jacobian at each.",
        by="fixed point",
    ),
    "fixed_point_time_constant": Words(
        "time constant",
        "The steps in which the largest eigenvalue's mode shrinks, or grows, by a factor e.",
        unit="steps",
        by="fixed point",
    ),
    "fixed_point_dimension": Words(
        "dimension", "0 for a lone point, 1 for a line of them, and so on.", by="fixed point"
    ),
    "fixed_point_visited": Words(
        "visited or not",
        "Whether a run came within a tenth of the states' spread of it.",
        by="fixed point",
    ),
    "fixed_point_closest_visit": Words(
        "closest visit", "How close a run came, as a share of the states' spread.", by="fixed point"
    ),
}
SLOW = {
    "slow_point_hold": Words(
        "held input", "Which input was held, counted from 0.", by="slow point"
    ),
    "slow_point_speed": Words(
        "speed", "How far the state moves in a step, at each slow point.", by="slow point"
    ),
    "line_attractor_hold": Words(
        "held input", "Which input was held, counted from 0.", by="line attractor"
    ),
    "line_attractor_length": Words(
        "length", "The length that was traced, which ends where the runs do.", by="line attractor"
    ),
    "line_attractor_speed": Words(
        "fastest drift",
        "The fastest drift along it. 0 means that all its points are fixed.",
        by="line attractor",
    ),
    "line_attractor_closed": Words("closed or not", "Whether it is a ring.", by="line attractor"),
    "cycle_hold": Words("held input", "Which input was held, counted from 0.", by="cycle"),
    "cycle_period": Words(
        "period", "The steps that it takes to go round once.", unit="steps", by="cycle"
    ),
}
LINEAR = {
    "linearised_point": Words(
        "linearised points", "The stable points at which the network was linearised."
    ),
    "linear_distance": Words(
        "gap from the real network",
        "The gap between its states and the real network's, as a share of those.",
    ),
    "linear_memory_window": Words(
        "local memory window",
        "The steps after which any nudge has shrunk to a hundredth.",
        unit="steps",
    ),
    "linear_capacity_total": Words(
        "local memory capacity",
        "How many past inputs can be read from the state, at this noise.",
        unit="inputs' worth",
    ),
    "linear_feature_norms": Words(
        "local feature length",
        "How far an input of size 1 still moves the state, lag by lag.",
        by="lag",
    ),
}
