"""Everything that applies to one network, and the reason for whatever does not."""

import time

from glassgauge.core import Measure, Result
from glassgauge.core.checks import switch
from glassgauge.core.notices import Remark
from glassgauge.core.result import combined
from glassgauge.core.rounding import hedged
from glassgauge.core.typing import Progress
from glassgauge.modadd.behaviour import describe_behaviour, observe_answers
from glassgauge.modadd.certificate import certify, describe_certificate
from glassgauge.modadd.forms import Forms
from glassgauge.modadd.fourier import describe_spectrum
from glassgauge.modadd.integral import describe_integral, integral_obstacles
from glassgauge.modadd.interventions import Ablations, Integrals, describe_interventions
from glassgauge.modadd.neurons import describe_neurons, fit_neurons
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
    parts, notes, timing, runner = [], [], {}, model
    if obstacles := model.obstacles():
        notes.append(
            f"The integral and the certificate do not apply, since {' and '.join(obstacles)}. "
            "They need one ReLU layer whose input is a sum of two tables, so no bound is given."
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
                "bounds are left out. The certificate holds for any weights."
            )
        else:
            parts.append(describe_integral(neurons, frequencies, p))
            observers.append(Integrals(tables, neurons, frequencies).observe)
        started = time.perf_counter()
        parts.append(certificate := describe_certificate(certify(tables, threads=threads)))
        timing["certificate_seconds"] = time.perf_counter() - started
        if certificate.value("certificate_cost") >= 1:
            notes.append(
                "The certificate needs so many frequencies that it costs more than enumeration. "
                "It is true, but it explains nothing."
            )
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
        Result("modadd", {}, warnings=[Remark(note) for note in notes], run=timing),
        describe_behaviour(model, pairs, seed),
        spectrum,
        Result("modadd", verdict),
        *parts,
        forms.describe(runner, pairs, seed),
        describe_interventions(pairs, frequencies, p),
        inputs=model.architecture() | {"exhaustive": exhaustive},
    )
