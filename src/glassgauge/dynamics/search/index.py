"""Whether a network's fixed points must have indices that sum to 1."""

from glassgauge.models import RecurrentStack, Rnn

_BOUNDED = ("tanh", "sigmoid", "tanh-pre")


def has_index_sum(network: Rnn | RecurrentStack | None) -> bool:
    """Whether its step is known to be smooth, and to keep some box of states inside itself.

    Then Σ sign det(I − J) over all fixed points is 1, if none is degenerate (Poincaré and Hopf).
    An LSTM has such a box too, since a forget gate on bounded numbers stays below 1.
    """
    return network is not None and all(
        getattr(layer, "activation", None) in _BOUNDED
        and getattr(layer, "gate_activation", "sigmoid") == "sigmoid"
        and ((leak := getattr(layer, "leak", None)) is None or ((leak > 0) & (leak <= 1)).all())
        for layer in RecurrentStack.of(network).layers
    )
