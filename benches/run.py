"""Times and scores the product, and prints the tables of docs/benchmarks.md."""

import argparse
import warnings
from pathlib import Path

import hushtable as ht
from accuracy import budgets, classifier, methods, plot, pure, queries
from links import links
from paths import evaluation, paths
from scale import scale, wide
from speed import kernels, memory, peers

SECTIONS = {
    section.__name__: section
    for section in (
        links,
        methods,
        pure,
        budgets,
        queries,
        classifier,
        peers,
        kernels,
        memory,
        scale,
        wide,
        paths,
        evaluation,
        plot,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds raw/ and coded/")
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all by default")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)}")
    warnings.simplefilter("ignore", ht.QualityWarning)
    for name in arguments.sections or SECTIONS:
        print(f"## {SECTIONS[name].__doc__}\n", flush=True)
        SECTIONS[name](arguments.data.resolve())
