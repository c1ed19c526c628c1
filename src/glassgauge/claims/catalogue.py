"""Every claim, and choosing among them by name."""

from collections.abc import Iterable

from glassgauge.claims import factors, memory, modadd
from glassgauge.claims.claim import Claim
from glassgauge.core import InputError
from glassgauge.core.errors import suggestion

#: Each paper goes by the name of its instrument, which also starts the ids of its claims.
PAPERS = {"memory": memory.CLAIMS, "modadd": modadd.CLAIMS, "factors": factors.CLAIMS}
_ALIASES = {
    "temporal-superposition": "memory",
    "mlp-integration": "modadd",
    "conjunction-invariant": "factors",
}


def paper_of(claim: Claim) -> str:
    return claim.id.partition("-")[0]


def chosen(names: Iterable[str]) -> list[Claim]:
    """The claims with these ids or of these papers, each once and in order. No names is all."""
    claims = [claim for paper in PAPERS.values() for claim in paper]
    known, wanted = [*PAPERS, *(claim.id for claim in claims)], set()
    for name in names:
        word = _ALIASES.get(str(name).lower(), str(name).lower())
        if word not in known:
            endings = [other for other in known if other.endswith(f"-{word}")]
            raise InputError(
                f"{name!r} is neither a paper ({', '.join(PAPERS)}) nor a claim."
                f"{suggestion(endings[0] if endings else word, known)} "
                "glassgauge reproduce --list shows every claim."
            )
        wanted.add(word)
    return [claim for claim in claims if not wanted or wanted & {claim.id, paper_of(claim)}]
