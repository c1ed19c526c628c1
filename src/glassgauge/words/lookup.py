"""The words for any name, including those that are built from another measure's."""

import re
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import replace

from glassgauge.words import (
    dynamics,
    factors,
    gathered,
    influence,
    memory,
    modadd,
    training,
    variables,
)
from glassgauge.words.entry import Words

#: Where commands share a name, the first group's words stand unless a report asks for its own.
_KNOWN = ChainMap(
    *(dynamics.SEARCH, dynamics.POINTS, dynamics.SLOW, dynamics.LINEAR),
    *(memory.GEOMETRY, memory.CAPACITY, memory.LOSS, memory.DYNAMICS, memory.MODES),
    *(variables.DECODING, variables.GEOMETRY, variables.USE, influence.INFLUENCE, influence.CAUSAL),
    *(factors.CONTROLS, factors.LADDER, factors.TANH),
    *(modadd.SCORES, modadd.SQUARE, modadd.ATTENTION, modadd.ALGORITHM, modadd.NEURONS),
    *(modadd.INTEGRAL, modadd.INTERVENTIONS, modadd.PROOF),
    *(training.DELAY, training.TOY, training.MODADD, training.BYTES),
    *(gathered.SITES, gathered.SWEEP),
    *(each.UNLISTED for each in (memory, influence, factors, modadd, training, gathered)),
)
#: Each pattern's group is another measure's name. Its words are changed as the fields here say.
_FAMILIES = {
    r"(.+)_dt": {"unit": "units of --dt", "meaning": "The same in the units of --dt."},
    r"(.+)_change": {"label": "change in {label}"},
    r"(.+)_per_model": {"by": "model"},
    r"(.+)_per_site": {"by": "site"},
    r"(loss.*)_per_step": {"by": "step"},
    r"(loss_.+|optimal_bias)_limit": {"label": "{label}, in the long run"},
    r"dense_(.+)": {"label": "dense inputs: {label}"},
    r"sparse_(.+)": {"label": "sparse inputs: {label}"},
    # In a sweep's table:
    r"(?:memory|factors|modadd)_(.+)": {"label": "{label}, from the instrument"},
    r"measured_(.+)": {"label": "measured {label}"},
    r"(?:recorded|tracked)_(.+)": {"label": "{label} during training"},
}


def words_for(name: str, own: Mapping[str, Words] | None = None) -> Words:
    """The words in `own`, or else the usual ones. A name that has none is its own label.

    >>> words_for("held_for_per_site_dt").title, words_for("from_a_later_release").title
    ('time held, by site (units of --dt)', 'from_a_later_release')
    """
    return _find(name, own or {}) or Words(name, "")


def _find(name: str, own: Mapping[str, Words]) -> Words | None:
    if words := own.get(name) or _KNOWN.get(name):
        return words
    for pattern, changes in _FAMILIES.items():
        if (match := re.fullmatch(pattern, name)) and (words := _find(match[1], own)):
            return replace(words, **{k: v.format(label=words.label) for k, v in changes.items()})
    return None
