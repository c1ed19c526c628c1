"""The command around the claims, on a small catalogue of its own."""

import json
from dataclasses import replace

import pytest

import glassgauge
from glassgauge import InputError, Result, plots
from glassgauge.claims import catalogue, reproduce
from glassgauge.claims.checks import at_least, exact_lists, pick
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.lab import Experiment, NotRunError
from ledger_support import claims_page
from support import cli_error, cli_json, run_cli

HOSTILE = "<script>alert(1)</script> | *a* \x1b[2J"


@pytest.fixture
def figures():
    """Gives figures to the claims of `runs`."""


@pytest.fixture
def runs(monkeypatch, request):
    """The experiments run so far. While `stop` is among them, the third is interrupted."""
    ran = []

    def sized(lab):
        ran.append("sized")
        size = lab.size("runs", full=1000, quick=10)
        return Result("", exact_lists(x=[0, 1], y=[lab.seed, size]))

    def built_on_it(lab):
        if "stop" in ran:
            raise KeyboardInterrupt
        if "break" in ran:
            raise ZeroDivisionError("oh")
        ran.append("built_on_it")
        return lab.result(first)

    def needs_text(lab):
        if lab.data is None:
            raise NotRunError("It needs a long text.", options="--data enwik9")
        return Result("", exact_lists(x=[0, 1], y=[0, lab.data.stat().st_size]))

    def claim(name, needed, least):
        """Figures take most of a run's time, so there are some only for the tests that ask."""
        figure = drawing("y", "", plots.plot_curves, needed, x="x", curves={"y": "y"})
        return Claim(
            id=name,
            where="Figure 1",
            says=HOSTILE,
            test="A run.",
            needs=[needed],
            judge=lambda found: [at_least("y", "The last y", pick(found, "y", -1), least)],
            drawings=[figure] * ("figures" in request.fixturenames and name.endswith("-one")),
            tolerance_source="the paper's words" if least == 1 else "ours after the result",
        )

    first = Experiment("sized", sized)
    papers = {
        "memory": [claim("memory-one", first, 1), claim("memory-two", first, 100)],
        "modadd": [claim("modadd-one", Experiment("built_on_it", built_on_it), 1)],
        "factors": [claim("factors-one", Experiment("needs_text", needs_text), 5)],
    }
    monkeypatch.setattr(catalogue, "PAPERS", papers)
    return ran


def test_each_experiment_runs_once_and_a_claim_that_cannot_says_how(runs, tmp_path):
    measures = cli_json("reproduce", "--out", tmp_path)["measures"]
    assert measures["claims"]["value"] == ["memory-one", "memory-two", "modadd-one", "factors-one"]
    assert measures["verdicts"]["value"] == ["holds", "holds", "holds", "not run"]
    sources = ["the paper's words", "ours after the result"] * 2
    assert measures["tolerance_sources"]["value"] == sources
    assert runs == ["sized", "built_on_it"]
    report = (tmp_path / "report.html").read_text()
    assert "It needs a long text." in report
    assert "glassgauge reproduce factors-one --data enwik9" in report
    assert "Smaller or stand-in" not in report
    assert report.count("holds †") == 2  # In its paper's table, and with its evidence.
    assert {path.name for path in tmp_path.iterdir()} == {
        "report.html",
        "result.json",
        "arrays.nc",
        "experiments",
    }


@pytest.mark.parametrize(
    ("options", "finished", "said"),
    [
        ({}, [], None),
        ({"seeds": 3}, [], "21 minutes"),
        ({"seeds": 3}, ["sized"], "14 minutes"),
        ({"seeds": 3, "quick": True}, [], None),
    ],
)
def test_a_long_ledger_says_so_before_its_first_experiment(
    runs, monkeypatch, caplog, tmp_path, options, finished, said
):
    first, second = catalogue.PAPERS["memory"]

    def interrupted(lab):
        if runs == finished:
            raise KeyboardInterrupt
        return first.needs[0].run(lab)

    slow = Experiment("sized", interrupted, minutes=lambda _: 7)
    claims = [replace(first, needs=[slow], rests_on_training=True), replace(second, needs=[slow])]
    monkeypatch.setitem(catalogue.PAPERS, "memory", claims)
    for _ in range(1 + len(finished)):  # The second call resumes.
        caplog.clear()
        with pytest.raises(KeyboardInterrupt):
            glassgauge.reproduce("memory", **options, out=tmp_path)
        assert runs == finished
    expected = f"note: This will take about {said}. Name some claims, or add --quick."
    assert caplog.messages == [expected] * bool(said)


def test_a_quick_run_says_where_it_was_smaller(runs):
    result = glassgauge.reproduce(quick=True)
    assert result.value("verdicts") == ["holds", "does not hold", "holds", "not run"]
    shortcuts = [entry["shortcuts"] for entry in result.inputs["ledger"]]
    assert shortcuts == [["10 runs, in place of 1,000."]] * 3 + [[]]
    assert result.warnings[0].startswith("3 claims ran smaller")


def test_data_reaches_the_experiments_and_its_folder_stays_private(runs, tmp_path):
    (tmp_path / "book.txt").write_text("abcdef")
    result = glassgauge.reproduce("factors", data=tmp_path / "book.txt")
    assert result.value("factors-one/y") == 6
    assert result.inputs["data"] == "book.txt"
    assert str(tmp_path) not in result.to_json()


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (["modadd", "memory-two", "MODADD-one"], ["memory-two", "modadd-one"]),
        (["temporal-superposition"], ["memory-one", "memory-two"]),
    ],
)
def test_choosing_and_listing_runs_nothing(runs, tmp_path, monkeypatch, names, ids):
    monkeypatch.chdir(tmp_path)
    measures = cli_json("reproduce", "--list", *names)["measures"]
    assert (measures["claims"]["value"], measures["verdicts"]["value"]) == (ids, ["not run"] * 2)
    assert (runs, [*tmp_path.iterdir()]) == ([], [])


def interrupt(runs, *arguments):
    runs.append("stop")
    ran = run_cli("reproduce", *arguments)
    assert (ran.exit_code, "same command goes on" in ran.stderr) == (1, True)
    runs.remove("stop")


def test_an_interrupted_run_resumes_in_the_default_folder(runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    interrupt(runs)
    resumed = cli_json("reproduce")
    assert runs == ["sized", "built_on_it"]
    assert cli_json("reproduce")["measures"] == resumed["measures"]
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "glassgauge-reproduce",
        "glassgauge-reproduce-2",
    ]


@pytest.mark.parametrize("change", [["--quick"], ["--seed", 1]])
def test_an_unfinished_run_is_neither_used_nor_lost_by_other_settings(runs, tmp_path, change):
    interrupt(runs, "--out", tmp_path)
    assert "other settings" in cli_error("reproduce", "--out", tmp_path, *change)
    assert (tmp_path / "unfinished-experiments" / "sized" / "result.json").exists()
    cli_json("reproduce", "--out", tmp_path, "--force", *change)
    assert runs.count("sized") == 2


def test_a_part_of_an_unfinished_run_uses_and_keeps_its_work(runs, tmp_path):
    interrupt(runs, "--out", tmp_path)
    assert glassgauge.reproduce("factors", out=tmp_path).value("verdicts") == ["not run"]
    glassgauge.reproduce(out=tmp_path, force=True)
    assert runs == ["sized", "built_on_it"]


def test_a_resumed_run_keeps_what_its_experiments_built_on(runs, tmp_path):
    def stop_at_the_last(stage, done, total):
        if done == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        glassgauge.reproduce(["modadd", "factors"], out=tmp_path, progress=stop_at_the_last)
    resumed = glassgauge.reproduce(["modadd", "factors"], out=tmp_path)
    assert set(resumed.parts["experiments"].parts) == {"sized", "built_on_it"}
    assert runs == ["built_on_it", "sized"]
    assert not (tmp_path / "unfinished-experiments").exists()


def test_work_from_other_source_is_not_resumed(runs, tmp_path, monkeypatch):
    interrupt(runs, "--out", tmp_path)
    monkeypatch.setattr(reproduce, "_source_digest", lambda: "edited")
    assert "source" in cli_error("reproduce", "--out", tmp_path)


def test_a_broken_experiment_costs_only_its_own_claims(runs, tmp_path):
    runs.append("break")
    ran = run_cli("reproduce", "--out", tmp_path)
    assert ran.exit_code == 1
    assert "It stopped with ZeroDivisionError: oh" in ran.stdout
    assert glassgauge.load_result(tmp_path).value("verdicts") == ["holds"] * 2 + ["not run"] * 2
    runs.remove("break")
    assert glassgauge.reproduce(out=tmp_path, force=True).value("verdicts")[2] == "holds"
    assert runs == ["sized", "built_on_it"]


def test_a_damaged_experiment_is_run_again(runs, tmp_path):
    interrupt(runs, "--out", tmp_path)
    (tmp_path / "unfinished-experiments" / "sized" / "result.json").write_text("{")
    assert glassgauge.reproduce(out=tmp_path).value("memory-one/y") == 1000
    assert runs.count("sized") == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["memroy"], "Did you mean 'memory'?"),
        (["two"], "Did you mean 'memory-two'?"),
        (["--data", "missing.txt"], "missing.txt: No such file"),
        (["--seed", -1], "--seed must be"),
        (["--seeds", 0], "--seeds must be a whole number from 1 to 100"),
        (["--seed", 2**63 - 2, "--seeds", 3], "--seeds must be a whole number from 1 to 2,"),
    ],
)
def test_bad_input_is_refused_before_any_work(runs, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert message in cli_error("reproduce", *arguments)
    assert (runs, [*tmp_path.iterdir()]) == ([], [])


def test_a_finished_result_is_drawn_without_its_claims(runs, figures, tmp_path, monkeypatch):
    glassgauge.reproduce("memory", out=tmp_path)
    assert "--force" in cli_error("reproduce", "--out", tmp_path)
    monkeypatch.setattr(catalogue, "PAPERS", {})
    assert glassgauge.load_result(tmp_path).to_html() == (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    "damage", [{"plot": "__getattribute__"}, {"experiment": "other"}, {"colour": 1}]
)
def test_a_stored_result_can_name_only_our_plots(runs, figures, tmp_path, damage):
    glassgauge.reproduce("memory-one", out=tmp_path)
    record = json.loads((tmp_path / "result.json").read_text())
    record["inputs"]["ledger"][0]["drawings"][0] |= damage
    (tmp_path / "result.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match="glassgauge reproduce again"):
        glassgauge.load_result(tmp_path).to_html()


def test_the_report_links_each_claim_and_keeps_text_as_text(runs, figures, tmp_path, open_report):
    assert "\x1b[2J" not in run_cli("reproduce", "--list").stdout
    glassgauge.reproduce(out=tmp_path)
    page = open_report(tmp_path / "report.html")
    page.get_by_role("link", name="modadd-one").click()
    section = page.locator(":target")
    assert "<script>alert(1)</script>" in section.inner_text()
    assert section.locator("img").evaluate("image => image.naturalWidth") > 0


def test_the_manuals_page_is_written_from_a_result(runs, tmp_path):
    page = claims_page(glassgauge.reproduce(quick=True), tmp_path)
    rows = [line for line in page.splitlines() if line.startswith("| [`")]
    assert [row.split(" | ")[2:] for row in rows] == [
        ["holds", "", "the paper's words |"],
        ["**does not hold** †", "", "ours after the result |"],
        ["holds", "", "the paper's words |"],
        ["**not run**", "", "ours after the result |"],
    ]
    assert page.index(rows[-1]) < page.index("| The last y | at least 100 | ✗ 10 |")
    assert "`glassgauge reproduce factors-one --data enwik9`" in page
    assert "Sharma, Proca, Prieto and Mediano" in page
    assert r"\<script>alert(1)\</script> \| \*a\*" in page
