"""The words of `compare`'s report."""

from dataclasses import dataclass

from glassgauge.core import Measure, Result
from glassgauge.core.errors import listing
from glassgauge.report.page import Cell, Row, Table, labelled
from glassgauge.report.text import capitalised, count, measure_text, value_text
from glassgauge.words.entry import Words
from glassgauge.words.lookup import words_for

#: The measures that lead a report, in order.
HEADLINE = (
    *("test_accuracy", "train_accuracy", "accuracy", "restricted_cross_entropy"),
    *("excluded_cross_entropy", "certified_accuracy", "phase_error_degrees", "algorithm"),
    *("bits_per_token", "mean_r2", "loss", "capacity_total", "capacity_beyond_baseline"),
    *("capacity_per_lag", "output_influence_per_lag", "margin", "recurrent_weight_std"),
    *("memory_window", "spectral_radius", "lyapunov_exponent", "fixed_point_count"),
    *("held_for", "capacity_per_site", "mean_r2_per_site", "features_represented"),
)
_VERDICTS = {"changed": "mended", "not judged": "absent", "within error": "", "same": ""}
_BASES = {
    "exact": "exact",
    "bounds": "two bounds",
    "approximation": "approximations",
    "paired": "paired",
    "unpaired": "not paired: the two errors added",
    "no error": "none: this estimate has no error",
    "other data": "none: the data differs",
}
_MOST_SAID, _MOST_CARDS, _MOST_PRINTED = 3, 4, 12


@dataclass(frozen=True)
class Line:
    """One measure's most telling difference."""

    name: str
    verdict: str
    basis: str
    before: str
    after: str
    #: Its place on a curve, in words.
    at: str | None
    values: tuple[Measure, Measure]
    change: Measure

    @property
    def is_headline(self) -> bool:
        return self.name in HEADLINE

    @property
    def words(self) -> Words:
        return words_for(self.name)

    @property
    def title(self) -> str:
        return self.words.at(self.at) if self.at else self.words.title

    @property
    def change_text(self) -> str:
        if self.change.value is None:
            return ""
        if self.change.kind == "estimate" and self.change.error:
            text = (
                measure_text(self.change) if self.change.value else f"0 ± {self.change.error:.2g}"
            )
        else:
            text = value_text(self.change.value, 4)
        return f"+{text}" if self.change.value > 0 else text


def measure_at(result: Result, name: str, place: int, at: int | None = None) -> Measure:
    """One model's value, or that at one place of its curve."""
    kinds = result.arrays.get(f"{name}_kind")
    kind = (kinds and kinds.values[place]) or result.arrays[name].kind
    if at is None:
        own = result.measures[f"{name}_per_model"]
        return Measure(own.value[place], kind, own.error and own.error[place])
    errors = result.arrays.get(f"{name}_error")
    return Measure(result.arrays[name].values[place, at], kind, errors and errors.values[place, at])


def lines(result: Result) -> list[Line]:
    """Changes come first, and among them the headline measures."""
    parts = ("", "_verdict", "_basis", "_from", "_to", "_at", "_change")
    columns = [result.value(f"compared{part}") for part in parts]
    columns.append(result.measures["compared_change"].error)
    found = []
    places = {label: place for place, label in enumerate(result.value("models"))}
    for name, verdict, basis, before, after, at, change, error in zip(*columns, strict=True):
        if name in result.arrays:
            first, second = (measure_at(result, name, places[x], at) for x in (before, after))
            is_sampled = basis in ("paired", "unpaired")
            moved = Measure(change, "estimate", error) if is_sampled else Measure(change, "exact")
            where = None if at is None else _place(result, name, at)
            found.append(Line(name, verdict, basis, before, after, where, (first, second), moved))
    ranks = {name: rank for rank, name in enumerate(HEADLINE)}
    order = ("changed", "within error", "not judged", "same")
    return sorted(found, key=lambda x: (order.index(x.verdict), ranks.get(x.name, len(ranks))))


def _place(result: Result, name: str, at: int) -> str:
    dim = result.arrays[name].dims[1]
    if listed := result.inputs.get({"site": "sites", "variable": "variable_names"}.get(dim, "")):
        return str(listed[at])
    return f"frequency {at + 1}" if dim == "frequency_from_1" else f"{dim} {at}"


def finding(result: Result, each: list[Line]) -> str:
    changed = [line for line in each if line.verdict == "changed"]
    unjudged = [line for line in each if line.verdict == "not judged"]
    is_series = "steps" in result.measures
    if len(each) == len(unjudged):
        sentences = ["No two of the models share a measure that can be judged."]
    elif changed:
        verb = "changed" if is_series else "differ" if len(changed) > 1 else "differs"
        errors = "their errors" if len(changed) > 1 else "its error"
        sentences = [
            f"{len(changed)} of {count(len(each), 'measure')} {verb} by more than {errors}."
        ]
        sentences += [_sentence(line, result) for line in changed[:_MOST_SAID]]
    elif all(line.verdict == "same" for line in each):
        sentences = [f"The models differ by nothing, in {count(len(each), 'measure')}."]
    else:
        judged = count(len(each) - len(unjudged), "measure")
        sentences = [f"Nothing differs by more than its error, in {judged}."]
    if "differing_settings" in result.inputs:
        left = sum(line.basis == "other data" for line in unjudged)
        so = f", so {count(left, 'measure')} can't be compared" * bool(left)
        sentences.insert(0, f"The data or the task differs between the models{so}.")
    if rest := [line for line in unjudged if line.basis != "other data"]:
        example = f"{rest[0].title}, which is {' against '.join(map(_short, rest[0].values))}"
        others = f"{len(rest)} more differences, such as " * (len(rest) > 1)
        sentences.append(f"Not judged, for want of an error: {others}{example}.")
    statuses = dict(zip(result.value("models"), result.value("model_status"), strict=True))
    for status, said in {"failed": "Could not be analysed", "diverged": "Diverged"}.items():
        if names := [label for label, own in statuses.items() if own == status]:
            sentences.append(f"{said}: {listing(names, 6)}.")
    return " ".join(sentences)


def _short(measure: Measure) -> str:
    return value_text(measure.value, 4, cut=measure.kind == "bound")


def _sentence(line: Line, result: Result) -> str:
    subject, (first, second) = capitalised(line.title), map(_short, line.values)
    by = f" ({line.change_text})" * (line.change.kind == "estimate" or first == second)
    if "steps" in result.measures:
        at = f"at {result.inputs['series']} {line.before}"
        return f"{subject} goes from {first} {at} to {second} at {line.after}{by}."
    return f"{subject} is {first} for {line.before} and {second} for {line.after}{by}."


def method(result: Result) -> str:
    return (
        "Each measure is set against the first model that has it, and the table gives its most "
        "telling difference. Where no sampled measure truly differs, the chance that any is called "
        f"changed is at most about {result.inputs['false_alarms']:.0%}, so a change needs well "
        "over two errors. The errors are those of the data and the samples. They do not say how "
        "far another training run would differ, and a bound may change where the truth does not."
    )


def cards(result: Result, each: list[Line]) -> list[Row]:
    leading = [line for line in each if line.is_headline and line.at is None][:_MOST_CARDS]
    series = f"{result.inputs['series']} " if "steps" in result.measures else ""
    return [
        Row(
            line.name,
            f"At {line.before}: {_short(first)}.",
            second,
            line.words.at(f"{series}{line.after}"),
        )
        for line in leading
        for first, second in [line.values]
    ]


def table(each: list[Line]) -> Table:
    rows = [
        [
            labelled(line.name, line.title),
            Cell(" → ".join(map(_short, line.values))),
            Cell(line.change_text),
            Cell(line.verdict, _VERDICTS[line.verdict]),
            Cell(f"{line.before} → {line.after}"),
            Cell(_BASES[line.basis]),
        ]
        for line in each
    ]
    return Table(("measure", "values", "change", "verdict", "models", "its error is"), rows)


def summary(each: list[Line]) -> Table:
    """What a terminal has room for."""
    shown = sorted(each, key=lambda line: not line.is_headline)[:_MOST_PRINTED]
    shown = [line for line in each if line in shown]
    rows = [
        [
            labelled(line.name, line.title),
            Cell(line.change_text or " → ".join(map(_short, line.values))),
            Cell(f"{line.before} → {line.after}"),
            Cell(line.verdict, "mended" * (line.verdict == "changed")),
            Cell(line.basis),
        ]
        for line in shown
    ]
    rest = len(each) - len(shown)
    notes = [f"The report has {count(rest, 'more measure')}."] * bool(rest)
    return Table(("measure", "change", "between", "verdict", "error"), rows, notes)
