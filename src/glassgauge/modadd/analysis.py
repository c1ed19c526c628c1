"""Everything that applies to one network, and the reason for whatever does not."""

from glassgauge.core import Measure, Result
from glassgauge.core.checks import switch
from glassgauge.core.notices import Remark
from glassgauge.core.result import combined
from glassgauge.core.rounding import hedged
from glassgauge.core.typing import Progress
from glassgauge.modadd.behaviour import describe_behaviour, observe_answers
from glassgauge.modadd.forms import Forms
from glassgauge.modadd.fourier import describe_spectrum
from glassgauge.modadd.integral import describe_integral, integral_obstacles
from glassgauge.modadd.interventions import Ablations, Integrals, describe_interventions
from glassgauge.modadd.neurons import describe_neurons, fit_neurons
from glassgauge.modadd.proofs import describe_proofs
from glassgauge.modadd.survey import Observer, survey
from glassgauge.modadd.ties import jittered_tables, logit_noise
from glassgauge.models import ModaddNetwork


def analyse(
    model: ModaddNetwork,
    *,
    exhaustive: bool = False,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """Which algorithm a network uses, how exactly, and what that proves.

    >>> from glassgauge.modadd import integrator
    >>> result = analyse(integrator(23, [2, 5, 7]))
    >>> [result.value(name) for name in ("algorithm", "frequencies", "certified_accuracy")]
    ['pizza', [2, 5, 7], 1.0]
    """
    exhaustive, p = switch("exhaustive", exhaustive), model.modulus
    spectrum = describe_spectrum(model)
    frequencies = spectrum.measures["frequencies"].array.astype(int)
    forms = Forms(p, frequencies)
    observers: list[Observer] = [observe_answers, forms.observe, Ablations(p, frequencies).observe]
    parts, notes, runner = [], [], model
    if obstacles := model.obstacles():
        notes.append(
            f"The integral does not apply, since {' and '.join(obstacles)}. "
            "It needs one ReLU layer whose input is a sum of two tables."
        )
    else:
        runner = tables = model.tables()
        neurons = fit_neurons(tables)
        shaken = jittered_tables(tables)
        fits = (tables, neurons), (shaken, fit_neurons(shaken))
        parts.append(claims := hedged([describe_neurons(*f, frequencies) for f in fits], Remark))
        if obstacles := integral_obstacles(claims):
            notes.append(
                f"The integral does not apply, since {' and '.join(obstacles)}. Its errors and "
                "bounds are left out."
            )
        else:
            parts.append(describe_integral(neurons, frequencies, p))
            observers.append(Integrals(tables, neurons, frequencies).observe)
    parts.append(describe_proofs(model, exhaustive=exhaustive, threads=threads))
    noise = logit_noise(model, runner)
    pairs = survey(
        runner, observers, noise=noise, exhaustive=exhaustive, seed=seed, progress=progress
    )
    verdict = {
        "integral_applies": Measure(not obstacles, "exact"),
        "integral_obstacles": Measure(obstacles, "exact", dims=("obstacle",)),
    }
    return combined(
        "modadd",
        Result("modadd", {}, warnings=[Remark(note) for note in notes]),
        describe_behaviour(model, pairs, seed),
        spectrum,
        Result("modadd", verdict),
        *parts,
        forms.describe(runner, pairs, seed),
        describe_interventions(pairs, frequencies, p),
        inputs=model.architecture() | {"exhaustive": exhaustive},
    )
