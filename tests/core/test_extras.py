import tomllib
from pathlib import Path

from glassgauge.core.extras import REQUIREMENTS


def test_the_advice_installs_what_the_extra_would():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    extras = project["project"]["optional-dependencies"]
    assert {name: extras[name] for name in REQUIREMENTS} == {
        name: requirement.split() for name, requirement in REQUIREMENTS.items()
    }
