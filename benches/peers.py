"""Public tools from PyPI, each in an environment of its own. A result is kept until deleted."""

import json
import subprocess
import sys
from pathlib import Path

HOME = Path(__file__).parent / ".peers"
PACKAGES = {
    "privbayes": "dpmm==0.1.9",
    "mst": "dpmm==0.1.9",
    "aim": "dpmm==0.1.9",
    "mwem": "smartnoise-synth==1.0.8",
    "laplace": "opendp==0.16.0",
    "gaussian": "opendp==0.16.0",
}


def run_peer(job: str, folder: Path) -> tuple[str, float, Path]:
    """The peer's name, its seconds, and the file of rows that it made."""
    package = PACKAGES[job]
    environment, result, rows = (
        HOME / package.split("==")[0],
        HOME / f"{job}.json",
        HOME / f"{job}.csv",
    )
    python = environment / "bin" / "python"
    if not result.exists():
        if not python.exists():
            subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", package], check=True)
        printed = subprocess.check_output(
            [python, Path(__file__).parent / "peer_job.py", job, folder, rows], text=True
        )
        result.write_text(printed.splitlines()[-1])
    return package.replace("==", " "), json.loads(result.read_text())["seconds"], rows
