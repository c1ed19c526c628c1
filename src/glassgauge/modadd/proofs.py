"""What can be proved of one network's accuracy, as a part of its result."""

import time

from glassgauge.core import Result
from glassgauge.core.notices import Remark
from glassgauge.core.result import combined
from glassgauge.modadd.certificate import certify, describe_certificate
from glassgauge.models import ModaddNetwork


def describe_proofs(model: ModaddNetwork, *, threads: int | None = None) -> Result:
    if obstacles := model.obstacles():
        note = f"The certificate does not apply, since {' and '.join(obstacles)}."
        return Result("modadd", {}, warnings=[Remark(note)])
    started = time.perf_counter()
    certificate = describe_certificate(certify(model, threads=threads))
    timing = {"certificate_seconds": time.perf_counter() - started}
    notes = []
    if certificate.value("certificate_cost") >= 1:
        notes.append(
            Remark(
                "The certificate needs so many frequencies that it costs more than enumeration. "
                "It is true, but it explains nothing."
            )
        )
    return combined("modadd", certificate, Result("modadd", {}, warnings=notes, run=timing))
