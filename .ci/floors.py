"""Prints every runtime dependency and extra, pinned to the floor that pyproject.toml declares."""

import sys
import tomllib
from itertools import chain
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
for requirement in chain(project["dependencies"], *project["optional-dependencies"].values()):
    if ">=" not in requirement:
        sys.exit(f"{requirement} declares no floor")
    print(requirement.replace(">=", "=="))
