"""Run every benchmark to its end, and then name each target that was missed."""

import subprocess
import sys
import time
from pathlib import Path


def shortfalls(script):
    """Its lines that report a miss, or else that it failed."""
    print(f"\n## {script.name}\n", flush=True)
    missed, started = [], time.monotonic()
    with subprocess.Popen([sys.executable, "-u", script], stdout=subprocess.PIPE, text=True) as ran:
        for line in ran.stdout:
            print(line, end="", flush=True)
            missed += [line.strip()] * ("MISSED" in line)
    print(f"({(time.monotonic() - started) / 60:.1f} minutes)")
    return missed or [f"It stopped with status {ran.returncode}."] * bool(ran.returncode)


def main():
    calibrating = sys.argv[1:] == ["--calibration"]
    scripts = sorted(Path(__file__).parent.glob("bench_*.py"))
    chosen = [script for script in scripts if ("calibration" in script.name) == calibrating]
    found = [f"{script.name}: {line}" for script in chosen for line in shortfalls(script)]
    print("\n## Missed\n", *found or ["Nothing."], sep="\n")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
