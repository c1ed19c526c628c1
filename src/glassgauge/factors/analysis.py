"""Everything that applies to one network: its map, the controls, and what the theory says."""

import numpy as np
from numpy.typing import ArrayLike

from glassgauge.core import LabelledArray, Result
from glassgauge.core.checks import switch
from glassgauge.core.seeds import generator
from glassgauge.core.threads import thread_count
from glassgauge.core.typing import Progress
from glassgauge.factors.activations import Allocate, judged, map_activations
from glassgauge.factors.mapping import Mapper, mean_measure
from glassgauge.factors.protocol import Offsets, Protocol
from glassgauge.factors.recording import UnstableError, record
from glassgauge.factors.sample import make_sample
from glassgauge.factors.tables import Work
from glassgauge.factors.tanh_layer import describe_weights
from glassgauge.models import RecurrentStack, Rnn
from glassgauge.models.token_network import StackOnTokens, TokenNetwork
from glassgauge.models.tokens import Tokens


def analyse(
    model: Rnn | RecurrentStack,
    tokens: Tokens | bytes | ArrayLike,
    *,
    offsets: Offsets | None = None,
    order: int = 2,
    protocol: str = "heldout",
    washout: int | None = None,
    controls: bool = True,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """`factor_map` of a network's states on all of `tokens`, beside that of an untrained twin.

    >>> line = Rnn(W_h=np.eye(3, k=-1), W_x=np.eye(3)[:, :1] * [1, 2, 3, 4])
    >>> analyse(line, np.random.default_rng(0).integers(0, 4, 1000), order=1).value("offsets")
    [[0], [1], [2]]
    """
    return map_network(
        StackOnTokens(RecurrentStack.of(model)),
        Tokens.of(tokens),
        Protocol.of(protocol, order, offsets, washout),
        Work(thread_count(threads), progress),
        controls=switch("controls", controls),
        seed=seed,
    )


def map_network(
    network: TokenNetwork,
    tokens: Tokens,
    protocol: Protocol,
    work: Work,
    *,
    controls: bool,
    seed: int,
    allocate: Allocate = np.empty,
) -> Result:
    """The map of the network's studied layer, beside that of an untrained twin."""
    tokens.require_vocabulary(network.vocabulary_size)
    offsets, washout, _ = protocol.fitted(tokens)
    states = allocate((len(tokens), network.units), np.float32)
    report = work.reporter("running the network")
    measures = record(network, tokens, states, washout=washout, report=report)
    parts = [map_activations(states, tokens, protocol, work, controls=controls)]
    warnings = tokens.vocabulary_warnings(network.vocabulary_size)
    if measures["bits_per_token"].value is None:
        warnings.append("bits_per_token is null: it needs a head with an output for each token.")
    if controls:
        twin = network.untrained(generator(seed, "untrained twin"))
        try:  # The twin's states take the place of the model's, to halve the memory.
            record(twin, tokens, states, measured=False, report=work.reporter("running its twin"))
        except UnstableError:
            warnings.append("mean_r2_untrained is null, because the untrained twin blows up.")
        else:
            sample = make_sample(states, tokens, washout, None)
            mapper = Mapper(offsets, protocol.order, protocol.in_sample, work)
            untrained = mapper.control(sample, "untrained twin")
            measures["mean_r2_untrained"] = mean_measure(untrained, sample.live)
            each = np.where(sample.std > 0, untrained.value, np.nan)
            arrays = {"r2_untrained": LabelledArray(each, ("unit",), "estimate")}
            parts.append(Result("factors", {}, arrays=arrays))
    if network.tanh_layer:
        parts.append(describe_weights(network.tanh_layer, parts[0].measures["mean_r2"], seed))
    return judged(*parts, Result("factors", measures, warnings=warnings))
