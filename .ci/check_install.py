"""Check glassgauge as users get it: from a wheel, read-only, and from a git URL.

Everything happens in a temporary folder, in one new environment with no extras.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

ROOT = Path(__file__).resolve().parents[1]
PACKAGE_SUFFIXES = {".py", ".typed", ".html", ".css", ".js", ".safetensors"}
PACKAGE_DATA = {
    "glassgauge/py.typed",
    "glassgauge/report/templates/page.html",
    "glassgauge/workflows/shipped/modadd_59.safetensors",
    "glassgauge/workflows/shipped/pydoc_bytes.safetensors",
}
# File modes don't bind root until it gives up its capabilities.
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
# These could put the checkout on the path, or give a library a cache of its own.
SETTINGS = ("PYTHON", "GIT_", "XDG_", "NUMBA_", "MPL")
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(SETTINGS)}

WHERE_IT_IS = """
import importlib.util, glassgauge
assert not any(map(importlib.util.find_spec, ["torch", "onnx", "dask"])), "an extra is installed"
print(glassgauge.__file__)
"""
TRY_TO_WRITE = """
import pathlib, sys
try:
    pathlib.Path(sys.argv[1]).open("a")
except PermissionError:
    print("refused")
"""
DELAY_LINE = "import numpy as np; np.savez('line.npz', W_h=np.eye(3, k=-1), W_x=[1.0, 0, 0])"


def main():
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        require(not scratch.is_relative_to(ROOT), "Set TMPDIR to a folder outside the checkout.")
        repository, venv = scratch / "repository.git", scratch / "venv"

        step("Building the sdist, and the wheel from it")
        sources = commit_sources(repository)
        run(sys.executable, "-m", "build", "--outdir", scratch / "dist", ROOT)
        (sdist,), (wheel,) = scratch.glob("dist/*.tar.gz"), scratch.glob("dist/*.whl")
        check_archives(sdist, wheel, sources)

        step("Installing the wheel with no extras")
        run(sys.executable, "-m", "venv", venv)
        pip(venv, "install", "--constraint", ROOT / "constraints.txt", wheel)
        with read_only(venv):
            check_read_only_install(venv, scratch)

        step("Installing from a git URL")
        pip(venv, "uninstall", "--yes", "glassgauge")
        require(not (venv / "bin" / "glassgauge").exists(), "The wheel is still installed.")
        # The pip that comes with Python 3.11 refuses a requirement whose URL has no host.
        url = repository.as_uri().replace("file://", "git+file://localhost")
        pip(venv, "install", f"glassgauge @ {url}")
        user = User(venv, scratch / "from-git")
        user.package()
        check_explain(user)
    step("The installs work")


def commit_sources(repository):
    """Commit the checkout's files to a new repository, whatever the state of its own, if any."""
    run("git", "init", "--bare", repository)
    git = ["git", "--git-dir", repository, "--work-tree", ROOT]
    run(*git, "add", "--all")
    settings = ["-c", "user.name=CI", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    run(*git, *settings, "commit", "--no-verify", "--message", "The checkout")
    return set(run(*git, "ls-files", "-z").split("\0")[:-1])


def check_archives(sdist, wheel, sources):
    with tarfile.open(sdist) as archive:
        in_sdist = {member.name.split("/", 1)[1] for member in archive if member.isfile()}
    with zipfile.ZipFile(wheel) as archive:
        in_wheel = {name for name in archive.namelist() if ".dist-info/" not in name}
    package = {name.removeprefix("src/") for name in sources if name.startswith("src/")}
    faults = {
        "The sdist holds files that git ignores": in_sdist - sources - {"PKG-INFO"},
        "The wheel lacks": (package | PACKAGE_DATA) - in_wheel,
        "The wheel holds junk": (in_wheel - package)
        | {name for name in in_wheel if PurePosixPath(name).suffix not in PACKAGE_SUFFIXES},
    }
    for fault, names in faults.items():
        require(not names, f"{fault}: {', '.join(sorted(names))}")


def check_read_only_install(venv, scratch):
    step("Running demo and explain read-only, with no home to write to")
    user = User(venv, scratch / "homeless")
    with read_only(user.home):
        package = user.package()
        for path in (package / "__init__.py", package / "core/__pycache__/new", user.home / "new"):
            refusal = user.run("python", "-c", TRY_TO_WRITE, path)
            require(refusal == "refused\n", f"{path} can be written.")
        user.run("glassgauge", "demo")
        demo = user.folder / "glassgauge-demo"
        measures = measures_in(demo)
        require(measures["certified_accuracy"] == 1, "The shipped transformer is not certified.")
        require(measures["mean_r2"] > 0, "The shipped byte model has no factor map.")
        angles = [measures[f"{name}_top_k_theta_degrees"] for name in ("dense", "sparse")]
        require(angles[0] < 180 < angles[1], f"The demo shows no phase change: {angles}")
        check_explain(user)

    step("Running explain read-only, with a home")
    user = User(venv, scratch / "at-home")
    user.run("glassgauge", "explain", demo / "sparse" / "model.safetensors", "--out", "report")
    loss = measures_in(user.folder / "report")["loss"]
    require(abs(loss / measures["sparse_loss"] - 1) < 1e-4, "explain and demo differ on the loss.")
    require(any(user.home.rglob("*.nbi")), "No kernel was cached in the home folder.")


def check_explain(user):
    user.run("python", "-c", DELAY_LINE)
    user.run("glassgauge", "explain", "line.npz", "--out", "report")
    capacity = measures_in(user.folder / "report")["capacity_total"]
    require(abs(capacity - 3) < 1e-9, f"A delay line of 3 units has capacity {capacity}.")


def measures_in(folder):
    report = (folder / "report.html").read_text("utf-8")
    require("data:image/" in report, f"The report in {folder} has no figure.")
    measures = json.loads((folder / "result.json").read_text("utf-8"))["measures"]
    return {name: measure["value"] for name, measure in measures.items()}


class User:
    """Runs an environment's programs without privileges, in an empty folder with an empty home."""

    def __init__(self, venv, place):
        self.venv, self.folder, self.home = venv, place / "work", place / "home"
        self.folder.mkdir(parents=True)
        self.home.mkdir()

    def run(self, program, *arguments):
        command = [*UNPRIVILEGED, self.venv / "bin" / program, *arguments]
        return run(*command, cwd=self.folder, HOME=str(self.home))

    def package(self):
        """The folder that glassgauge is imported from, which must be in the environment."""
        folder = Path(self.run("python", "-c", WHERE_IT_IS).strip()).parent
        require(folder.is_relative_to(self.venv), f"glassgauge is imported from {folder}.")
        return folder


@contextmanager
def read_only(folder):
    """Take away every write permission for a while, and check that nothing changed meanwhile."""
    run("chmod", "-R", "a-w", folder)
    before = listing(folder)
    try:
        yield
        changed = {str(entry[0]) for entry in before ^ listing(folder)}
        require(not changed, f"These changed: {', '.join(sorted(changed))}")
    finally:
        run("chmod", "-R", "u+w", folder)


def listing(folder):
    """Every entry, with the time of the last change to its content or its mode."""
    return {(path, path.lstat().st_ctime_ns) for path in [folder, *folder.rglob("*")]}


def pip(venv, *arguments):
    run(venv / "bin" / "python", "-m", "pip", *arguments, cwd=venv.parent)


def run(*command, cwd=ROOT, **variables):
    """What the command prints. If it fails, so does the check."""
    command = [str(part) for part in command]
    require(shutil.which(command[0]), f"This check needs {command[0]}.")
    ran = subprocess.run(
        command, cwd=cwd, env=ENVIRONMENT | variables, capture_output=True, text=True
    )
    require(ran.returncode == 0, f"{' '.join(command)} failed:\n{ran.stdout}{ran.stderr}")
    return ran.stdout


def require(condition, message):
    if not condition:
        sys.exit(f"error: {message}")


def step(message):
    print(message, flush=True)


if __name__ == "__main__":
    main()
