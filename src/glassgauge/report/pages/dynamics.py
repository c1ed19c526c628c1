"""The report of `dynamics`."""

from functools import partial
from pathlib import PurePath
from typing import Any

from glassgauge.core import Measure, Result
from glassgauge.report.figures import dynamics_plots as figures
from glassgauge.report.page import Cell, Page, Panel, Section, Table, Widget, labelled, picked, rows
from glassgauge.report.pages import dynamics_text as words
from glassgauge.report.pages.measured import spectra_panels
from glassgauge.report.text import count, measure_text, value_text
from glassgauge.words.dynamics import LINEAR, POINTS, SEARCH, SLOW

_MOST_HOLDS_DRAWN, _MOST_ROWS, _MOST_COLOURINGS = 4, 200, 16
_COUNTS = ("fixed_point_count", "line_attractor_count", "cycle_count", "slow_point_count")
_NO_COLUMNS = ("linearised_point", "linear_feature_norms")
_RUNS = {
    "data": "the data",
    "pulses": "random pulses",
    "random tokens": "random tokens",
    "free runs": "runs from random states",
}


def page(result: Result) -> Page:
    sections = [_state_space(result), _points(result), _slow_sets(result), _linearised(result)]
    return Page(
        title=f"The dynamics of {PurePath(result.inputs['model']).name}",
        finding=words.finding(result),
        headline=picked(result, *_COUNTS, "index_sum"),
        sections=[section for section in sections if section.rows],
        warnings=result.warnings,
        settings={name: value for name, value in result.inputs.items() if name != "classes"},
        summary=_holds_table(result),
    )


def _holds_table(result: Result) -> Table:
    holds = result.value("held_input")
    sums = result.value("index_sum") or [None] * len(holds)
    return Table(
        ("held input", "found (estimate)", "index sum", "left to run, it"),
        [
            (
                Cell(label),
                Cell(words.found_under(result, hold)),
                Cell("does not apply" if sums[hold] is None else str(sums[hold])),
                Cell(result.value("long_run")[hold]),
            )
            for hold, label in enumerate(holds)
        ],
    )


def _state_space(result: Result) -> Section:
    holds, panels = result.value("held_input"), []
    reading = (
        "Every fixed point that was found under this input is marked. Bars through a point are its "
        "unstable directions, at most three, and look shorter where they leave the picture's plane."
    )
    for hold in range(len(holds))[:_MOST_HOLDS_DRAWN]:
        where = f", {words.condition(result, hold)}"
        if "flow" in result.arrays:
            flow = partial(figures.plot_flow_field, result, hold=hold)
            lines = "Grey lines follow the motion, and are thicker where it is faster."
            panels.append(Panel(f"The flow{where}", f"{lines} {reading}", flow))
        both = len(holds) == 1 and "flow" not in result.arrays and result.inputs["state_size"] > 2
        for other in (1, 2) if both else (1,):
            draw = partial(figures.plot_state_space, result, hold=hold, components=(0, other))
            panels.append(Panel(f"Components 1 and {other + 1}{where}", reading, draw))
    text = (
        f"The search started from the {result.inputs['states_visited']:,} states that "
        f"{_RUNS[result.inputs['explored_by']]} led to, and from mixtures of them. Figures show "
        f"{len(result.arrays['trajectories'].values):,} of those states, as they ran: only the "
        "marks and the flow belong to the held input."
    )
    if len(holds) > _MOST_HOLDS_DRAWN:
        text += (
            f" The flat figures are for the first {_MOST_HOLDS_DRAWN} of {len(holds)} held inputs, "
            "and the one that turns has all."
        )
    return Section(
        "Where the state goes",
        text,
        panels,
        rows(result, SEARCH),
        [state_space_widget(result)],
        table=_holds_table(result),
    )


def state_space_widget(result: Result) -> Widget:
    names = result.value("variables") or []
    some = f" The first {_MOST_COLOURINGS} of {len(names)} variables can colour it."
    return Widget(
        "Trajectories and fixed points in the three leading principal components",
        "Drag it to turn it, or use the arrow keys, and point at a mark to name it. It shows "
        "all that was found under the chosen input. Bars are unstable directions, at most three a "
        "point." + some * (len(names) > _MOST_COLOURINGS),
        "state_space",
        partial(_widget_data, result),
    )


def _widget_data(result: Result) -> dict[str, Any]:
    # Here, since a terminal's summary does without matplotlib.
    from glassgauge.report.pages.state_space import widget_data

    return widget_data(result, _MOST_COLOURINGS)


def _points(result: Result) -> Section:
    total = len(result.value("fixed_point_hold") or [])
    if not total:
        return Section("")
    outputs = result.arrays.get("fixed_point_outputs")

    def row(point: int) -> list[Cell]:
        radius, visited, hold = (
            result.value(f"fixed_point_{name}")[point] for name in ("radius", "visited", "hold")
        )
        texts = [str(point), result.value("held_input")[hold], words.point_kind(result, point)]
        time = words.time_text(result, "fixed_point_time_constant", point)
        texts += [value_text(radius), time, value_text(visited)]
        if outputs:
            texts.append(value_text((outputs.values[point].round(2) + 0).tolist(), 3, most=6))
        return [Cell(text) for text in texts]

    columns = ["point", "held input", "kind", "radius", "time constant", "visited"]
    text = "A time constant is that of the mode with the largest eigenvalue."
    if total > _MOST_ROWS:
        text += f" The table has the first {_MOST_ROWS} of {total:,} points, and result.json all."
    return Section(
        "Each fixed point",
        text,
        spectra_panels(result),
        rows(result, POINTS),
        table=Table(
            columns + ["output"] * bool(outputs), [row(n) for n in range(total)[:_MOST_ROWS]]
        ),
    )


def _slow_sets(result: Result) -> Section:
    return Section("Slow points, line attractors and cycles", rows=rows(result, SLOW))


def _linearised(result: Result) -> Section:
    points = result.value("linearised_point") or []
    text = (
        f"The network was linearised at {count(len(points), 'stable point')}. The theory of linear "
        "memory is exact for those linear networks, and an approximation for this one."
    )
    panels = []
    if "linear_distance" in result.measures:
        text += (
            " Each number is off by what was measured on the real network, with random inputs of "
            f"size {result.inputs['tested_input_size']:.2g}, a tenth of the spread of its own."
        )
        curves = (
            "Each line is one stable point. Where the two colours part, the network is not linear."
        )
        gaps = (
            "Each line is one stable point. The largest inputs are as large as the network's own, "
            "and a gap near 1 means that the theory says nothing about those."
        )
        panels = [
            Panel(title, reading, partial(draw, result))
            for title, reading, draw in (
                ("Memory curves (approximation)", curves, figures.plot_linearised_memory),
                (
                    "Distance from the real network (estimate)",
                    gaps,
                    figures.plot_linearised_distance,
                ),
            )
        ]
    names = [row.name for row in rows(result, LINEAR) if row.name not in _NO_COLUMNS]
    cells = [
        [Cell(str(point)), *(Cell(measure_text(_item(result.measures[n], row))) for n in names)]
        for row, point in enumerate(points)
    ]
    table = Table(["point", *map(labelled, names)], cells)
    return Section("Memory near each stable point", text, panels, rows(result, LINEAR), table=table)


def _item(measure: Measure, index: int) -> Measure:
    """As floats, so that a whole number is shown with its error too."""
    value, error = measure.value[index], measure.error[index] if measure.error else None
    value, error = (None if each is None else float(each) for each in (value, error))
    return Measure(value, measure.kind, error)
