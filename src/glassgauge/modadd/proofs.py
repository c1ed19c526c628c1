"""What can be proved of one network's accuracy, as a part of its result."""

import time

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.notices import Remark
from glassgauge.modadd.certificate import Certificate, certify
from glassgauge.modadd.certificate.proof import NoProofError
from glassgauge.models import ModaddNetwork

# So many frequencies are an explanation, however few others there are.
_FEW = 4


def describe_proofs(
    model: ModaddNetwork, *, enumerated: bool = True, threads: int | None = None
) -> Result:
    """`enumerated` says whether running the network on every pair is to be afforded."""
    tabular = not model.obstacles()
    if not (tabular or enumerated):
        note = "There is no certificate, since it has to run every pair. Add --exhaustive."
        return Result("modadd", {}, warnings=[Remark(note)])
    started = time.perf_counter()
    try:
        certificate = certify(model, every_method=True, threads=threads)
    except NoProofError as reason:
        return Result("modadd", {}, warnings=[Remark(str(reason))])
    margins = LabelledArray(certificate.margins, ("x", "y"), "bound")
    return Result(
        "modadd",
        _measures(certificate),
        arrays={"pair_certified_margin": margins},
        warnings=[Remark(note) for note in _caveats(certificate, model.modulus, tabular)],
        run={"certificate_seconds": time.perf_counter() - started},
    )


def _measures(certificate: Certificate) -> dict[str, Measure]:
    best, proofs = certificate.best, certificate.proofs
    by_size, by_proof = ("frequencies_used_from_1",), ("proof",)
    return {
        "certified_accuracy": Measure(certificate.accuracy, "bound"),
        "certified_margin": Measure(certificate.margin, "bound"),
        "certificate_method": Measure(best.method, "exact"),
        "certificate_size": Measure(best.size, "exact"),
        "certificate_cost": Measure(best.cost, "exact"),
        "certificate_frequencies": Measure(certificate.frequencies, "exact", dims=by_size),
        "certified_accuracy_curve": Measure(certificate.curve, "bound", dims=by_size),
        "certificate_cost_curve": Measure(certificate.costs, "exact", dims=by_size),
        "proof_method": Measure([proof.method for proof in proofs], "exact", dims=by_proof),
        "proof_size": Measure([proof.size for proof in proofs], "exact", dims=by_proof),
        "proof_cost": Measure([proof.cost for proof in proofs], "exact", dims=by_proof),
        "proof_accuracy": Measure([proof.accuracy for proof in proofs], "bound", dims=by_proof),
    }


def _caveats(certificate: Certificate, modulus: int, tabular: bool) -> list[str]:
    best, half = certificate.best, modulus // 2
    if best.accuracy and tabular and best.cost >= 1:
        return ["The certificate costs more than enumeration. It is true, but it is no shorter."]
    # With a forward pass in it, every proof costs about as much as enumeration.
    if best.accuracy and not tabular and best.size > max(half // 2, min(half - 1, _FEW)):
        return [
            f"The certificate needs {best.size} of the {half} frequencies. It is true, but it is "
            "close to enumeration, and explains little."
        ]
    return []
