"""How fast the state of a Mamba or Mamba-2 block decays.

At each token, a mode of the state is multiplied by exp(−rate·Δ). The rates are weights, and the
step Δ is what the block makes of the text. Gu and Dao, "Mamba" (2023), call the rates −A.
"""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from glassgauge.core.typing import Floats

STEP = ":step"


@dataclass(frozen=True)
class Mixer:
    #: The site from which Δ is made, and the function of its tensor that gives Δ.
    site: str
    steps: Callable[[Any], Any]
    rates: Floats  # (channels, modes). A head of Mamba-2 is one channel, with one rate.


def mixers_of(parts: Mapping[str, Any]) -> dict[str, Mixer]:
    """By the name of the site of Δ. Relatives such as Jamba make Δ in other ways, and get none."""
    found = {}
    for name, part in parts.items():
        if kind := _KINDS.get(type(part).__name__):
            rates = np.exp(part.A_log.detach().cpu().double().numpy())
            site, steps = f"{name}.{kind[0]}", partial(kind[1], part)
            found[name + STEP] = Mixer(site, steps, rates.reshape(len(rates), -1))
    return found


def _mamba_steps(mixer: Any, projected: Any) -> Any:
    raw = mixer.dt_proj(projected[..., : mixer.time_step_rank])
    return sys.modules["torch"].nn.functional.softplus(raw)


def _mamba2_steps(mixer: Any, projected: Any) -> Any:
    raw = projected[..., -mixer.num_heads :] + mixer.dt_bias
    return sys.modules["torch"].nn.functional.softplus(raw).clamp(*mixer.time_step_limit)


_KINDS = {"MambaMixer": ("x_proj", _mamba_steps), "Mamba2Mixer": ("in_proj", _mamba2_steps)}
