"""Timing, and tables in the form that the docs carry."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path


def seconds(job: Callable[[], object], runs: int = 5) -> float:
    """The median wall time."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def in_new_process(job: str, setup: str = "") -> tuple[float, float]:
    """The seconds that some code takes after `setup`, and the process's peak memory in MB."""
    script = f"""
import json, time, warnings
warnings.simplefilter("ignore")
import hushtable as ht
ht.fit
{setup}
start = time.perf_counter()
{job}
seconds = time.perf_counter() - start
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([seconds, int(peak.split()[1]) / 1024]))
"""
    elapsed, peak = json.loads(
        subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parent)
    )
    return elapsed, peak


def duration(elapsed: float) -> str:
    return f"{elapsed * 1e3:.3g} ms" if elapsed < 0.9995 else f"{elapsed:.3g} s"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header)):
        print("|", " | ".join(row), "|")
    for cells in rows:
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    print()
