import runpy
import sys
from pathlib import Path
from unittest.mock import patch


def claims_page(result, folder):
    """What scripts/claims_page.py writes for a result of `reproduce`."""
    result.save(folder / "run")
    script = Path(__file__).parents[1] / "scripts" / "claims_page.py"
    with patch.object(sys, "argv", ["", str(folder / "run"), str(folder)]):
        runpy.run_path(str(script), run_name="__main__")
    return (folder / "claims.md").read_text("utf-8")
