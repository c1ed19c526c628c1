"""Every code block of the README and the manual, and every file in examples/, is run.

The tutorials are run at their full size, in test_tutorials.py.
"""

import re
import runpy
import shlex
import shutil
import sys
import tomllib
from pathlib import Path

import pytest

import glassgauge
from doc_support import blocks_of, supply_files, variables
from support import run_cli
from sweep_support import Inline

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = sorted(path for path in (ROOT / "examples").glob("[!.]*") if path.is_file())

#: Options that replace an example's own, whether it runs the command or calls the function.
#: A sweep's cells get their trainer's, and its grid is cut to the two ends of its first key.
SHRUNK = {
    "train_delay": {"models": 16, "steps": 200},
    "train_toy": {"models": 4, "steps": 50},
    "train_modadd": {"modulus": 11, "width": 16, "neurons": 32, "epochs": 20},
    "train_bytes": {"hidden": 8, "epochs": 1},
    "sweep": {"executor": Inline(), "scheduler": None},
    "compare": {"executor": Inline()},
    "reproduce": {"quick": True},
}
#: Flags added to a command. From Python, an example must name claims that are quick to run.
APPENDED = {"reproduce": ["--list"]}
#: The commands and Python blocks that are not run, and why. Any other must run.
NOT_RUN = {
    r"(make|pip|git clone|cd|\.|source|python3? -m venv) ": "it installs, or is run by .ci/run",
    r"(dask|ssh) ": "it starts a server, or needs another machine",
    r"python benchmarks/": "it takes timings",
    r"(?s).*dask_jobqueue": "it needs SLURM",
}
#: Blocks that show a file or an output.
NOT_CODE = ("text", "json")
#: The arguments of the scripts that need some.
ARGUMENTS = {"factors_shipped_model.py": "model.safetensors", "readme_picture.py": "picture.png"}


@pytest.fixture(autouse=True)
def small_and_in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    (tmp_path / "docs" / "figures").mkdir(parents=True)
    for name in SHRUNK:
        monkeypatch.setattr(glassgauge, name, shrunk(name))


def shrunk(name):
    function = getattr(glassgauge, name)

    def call(*arguments, **options):
        if name == "sweep":
            options["spec"], arguments = small_spec(options.get("spec") or arguments[0]), ()
        return function(*arguments, **options | SHRUNK[name])

    return call


def small_spec(spec):
    spec = spec if isinstance(spec, dict) else tomllib.loads(Path(spec).read_text("utf-8"))
    (first, values), *others = spec["grid"].items()
    grid = {first: values[:1] + values[1:][-1:]} | {key: rest[:1] for key, rest in others}
    sizes = {key: size for key, size in SHRUNK[f"train_{spec['run']}"].items() if key not in grid}
    return spec | {"grid": grid, "fixed": spec.get("fixed", {}) | sizes}


def is_excluded(code):
    return any(re.match(pattern, code) for pattern in NOT_RUN)


def run_page(text, capsys):
    """The blocks run in order and share their files. Each Python block has its own imports."""
    for language, code in blocks_of(text):
        supply_files(code)
        if language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                run_line(line.strip())
        elif language == "toml":
            Path("spec.toml").write_text(code, "utf-8")
        elif language == "python":
            run_python(code, capsys)
        elif language not in NOT_CODE:
            pytest.fail(f"No rule covers a block marked {language!r}:\n{code}")


def run_python(code, capsys):
    if is_excluded(code):
        return
    capsys.readouterr()
    exec(code, variables())
    printed = capsys.readouterr().out
    if "print(" in code:
        assert printed.strip(), code
        assert "None" not in printed.split(), "Is the name of a measure misspelt?"


def with_a_tiny_model(words):
    """A GPT-NeoX in a folder stands in for one from the hub, and it has few units."""
    if "hf:EleutherAI/pythia-70m" not in words:
        return words
    from language_support import saved, tiny_model

    folder = saved(Path("tiny"), tiny_model(num_hidden_layers=2))
    swaps = {"hf:EleutherAI/pythia-70m": str(folder), "0-255": "0-3"}
    return [swaps.get(word, word) for word in words]


def run_line(line):
    """Run a line of shell. For a script, return its variables."""
    words = shlex.split(line, comments=True)
    if {"&&", "||", "|"} & set(words) or any(word.endswith(";") for word in words):
        pytest.fail(f"No rule covers a compound command: {line}")
    if not words or is_excluded(line):
        return None
    if words[0] == "glassgauge":
        words = with_a_tiny_model(words)
        ran = run_cli(*words[1:], *APPENDED.get(words[1], []))
        assert ran.exit_code == 0, f"{line}\n{ran.stderr}"
        assert ran.stdout.strip(), line
        return None
    if words[0] == "python" and words[1].startswith("examples/"):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "argv", words[1:])
            return runpy.run_path(words[1], run_name="__main__")
    pytest.fail(f"No rule covers the command: {line}")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```" in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_a_page_runs(page, capsys):
    text = page.read_text("utf-8")
    assert 2 * len(blocks_of(text)) == text.count("```")
    run_page(text, capsys)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_an_example_runs(example, capsys):
    if example.suffix == ".toml":
        run_line(f"glassgauge sweep examples/{example.name} --out swept")
        assert glassgauge.load_result("swept").value("cells_computed") > 1
        return
    made = run_line(f"python examples/{example.name} {ARGUMENTS.get(example.name, '')}")
    assert capsys.readouterr().out.strip()
    if example.name == "explain_your_rnn.py":
        result = made["result"]
        assert result.value("loss") < 0.05 * result.value("loss_zero_predictor")
        assert result.value("capacity_per_lag")[3] > 0.95


@pytest.mark.parametrize(
    ("language", "code", "complaint"),
    [
        ("sh", "tar xf model.tar", "No rule covers the command"),
        ("sh", "cd runs && glassgauge explain model.pt", "No rule covers a compound"),
        ("sh", "glassgauge train delay --lag 3", "--lag"),
        ("sh", "glassgauge explain unknown.pt", "No such file"),
        ("", "glassgauge demo", "No rule covers a block"),
        ("python", "print({}.get('loss'))", "misspelt"),
    ],
)
def test_a_faulty_page_fails(language, code, complaint, capsys):
    with pytest.raises((AssertionError, pytest.fail.Exception), match=complaint):
        run_page(f"```{language}\n{code}\n```\n", capsys)
