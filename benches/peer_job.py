"""Runs one job in a peer's own environment, writes its rows, and prints its time as JSON.

Usage: peer_job.py JOB DATA_FOLDER OUTPUT.csv
"""

import json
import sys
import time
from pathlib import Path


def dpmm(pipeline_name, table, sizes):
    from dpmm import pipelines

    pipeline = getattr(pipelines, pipeline_name)(epsilon=1.0, delta=1e-9, disable_processing=True)

    def job():
        pipeline.fit(table, sizes)
        return pipeline.generate(n_records=len(table))

    return job


def smartnoise_mwem(table, sizes):
    from snsynth.mwem import MWEMSynthesizer

    def job():
        synthesizer = MWEMSynthesizer(epsilon=1.0, split_factor=len(sizes))
        synthesizer.fit(table, categorical_columns=list(sizes))
        return synthesizer.sample(len(table))

    return job


JOBS = {
    "privbayes": ("adult", lambda *data: dpmm("PrivBayesPipeline", *data)),
    "mst": ("adult", lambda *data: dpmm("MSTPipeline", *data)),
    "aim": ("adult", lambda *data: dpmm("AIMPipeline", *data)),
    "mwem": ("binary", smartnoise_mwem),
}


def time_opendp(name, counts=200_000):
    import opendp.prelude as dp

    dp.enable_features("contrib")
    metric = dp.l1_distance(T=int) if name == "laplace" else dp.l2_distance(T=int)
    mechanism = getattr(dp.m, f"make_{name}")(dp.vector_domain(dp.atom_domain(T=int)), metric, 10.0)
    values = [0] * counts
    start = time.perf_counter()
    mechanism(values)
    return (time.perf_counter() - start) * 1e7 / counts


def time_synthesizer(name, folder, output):
    import pandas as pd

    table_name, prepare = JOBS[name]
    table = pd.read_csv(folder / "coded" / f"{table_name}.csv.gz")
    sizes = json.loads((folder / "coded" / f"{table_name}.json").read_text())["sizes"]
    job = prepare(table, sizes)
    start = time.perf_counter()
    synthetic = job()
    seconds = time.perf_counter() - start
    synthetic.to_csv(output, index=False)
    return seconds


if __name__ == "__main__":
    name, folder, output = sys.argv[1:]
    seconds = time_synthesizer(name, Path(folder), output) if name in JOBS else time_opendp(name)
    print(json.dumps({"seconds": seconds}))
