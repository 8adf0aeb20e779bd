"""The CPU time and memory of the README's main command from an empty cache, beside those of another installation.

SSTC_BENCH_RIVAL_PYTHON names the Python of that installation, such as the last release's. Without it, `laptop` is set
beside `quick`. The whole takes over an hour; SSTC_BENCH_SEEDS=1 shortens it.
"""

import os
import subprocess
import sys
import tempfile

COMMAND = ["run", "--methods", "pgpl,cotrain", "--dataset", "ohsumed", "--jobs", "1"]


def usage_of(python, arguments, environment=None):
    """Run a command of that Python's sstc-bench, and return the CPU seconds and the most gigabytes that it used."""
    # -P keeps the working directory off the path, so each Python runs its own installation.
    words = [python, "-P", "-m", "sstc_bench", *arguments]
    _, status, used = os.wait4(subprocess.Popen(words, env=environment, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        raise RuntimeError(f"{' '.join(words)} failed.")
    return used.ru_utime + used.ru_stime, used.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def cost(python, profile):
    """Return the command's CPU minutes, and the most gigabytes that it held."""
    with tempfile.TemporaryDirectory() as folder:
        seeds = os.environ.get("SSTC_BENCH_SEEDS", "6")
        arguments = [*COMMAND, "--profile", profile, "--seeds", seeds, "--out", f"{folder}/out"]
        seconds, gigabytes = usage_of(python, arguments, os.environ | {"SSTC_BENCH_CACHE": f"{folder}/cache"})
    return seconds / 60, gigabytes


def measure():
    cases = {"laptop": (sys.executable, "laptop"), "quick": (sys.executable, "quick")}
    if rival := os.environ.get("SSTC_BENCH_RIVAL_PYTHON"):
        cases = {"the rival's laptop": (rival, "laptop"), **cases}
    first = None
    for name, case in cases.items():
        minutes, gigabytes = cost(*case)
        first = first or minutes
        yield f"{name}: {minutes:.1f} CPU minutes, {minutes / first:.2f} times the first; {gigabytes:.1f} GB"
