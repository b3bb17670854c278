import numpy as np
import pandas as pd
import pytest
from programs import machine

from rankcast import predict, skeleton
from rankcast.fit.collectives import errors_per_doubling, fit_collectives

SIZES = 2 ** np.arange(2, 21)


def planted_s(operation, nodes, size):
    """With 10 us and 1 GB/s. The alltoall is pairwise; the broadcast is a tree when small and a pipeline when large."""
    step_s = 10e-6 + size / 1e9
    if operation == "alltoall":
        return 0.8 * (nodes - 1) * step_s
    return np.where(size < 2**12, 1.5 * np.log2(nodes), 4) * step_s


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("operation", ["alltoall", "bcast"])
def test_runs_on_up_to_8_nodes_predict_256(operation, seed):
    rng = np.random.default_rng(seed)
    runs = [pd.DataFrame({"size_bytes": SIZES, "nodes": nodes, "ranks": nodes}) for nodes in (2, 4, 8)]
    samples = pd.concat(runs, ignore_index=True).assign(benchmark=operation, launch=0)
    samples["time_s"] = planted_s(operation, samples.nodes, samples.size_bytes) * rng.normal(1, 0.02, len(samples))
    fitted = machine().model_copy(update={"collectives": fit_collectives(samples, machine())})
    for size in (8, 512, 2**15, 2**20):
        predicted_s = predict(skeleton(operation, 256, 1, size_bytes=size), fitted).predicted.run_s
        assert predicted_s == pytest.approx(planted_s(operation, 256, size), rel=0.08)


def test_the_interval_widens_with_each_doubling_by_what_the_rules_missed():
    # Each doubling takes a fifth longer than the default rule says.
    runs = pd.DataFrame({"nodes": [2, 4, 8], "ranks": [2, 4, 8], "time_s": [20e-6, 1.2 * 40e-6, 1.44 * 60e-6]})
    runs = runs.assign(benchmark="barrier", size_bytes=0, launch=0)
    assert errors_per_doubling(runs, machine(collectives={"barrier": [{"factor": 1.44}]})) == pytest.approx([0.2, 0.2])
    calibration = {"message_error": 0.5, "work_noise": 0.5, "collective_error": 0.2, "largest_message": 0, "ranks": 8}
    prediction = predict(skeleton("barrier", 64, 1), machine(calibration=calibration))
    assert prediction.high_s == pytest.approx(1.2**3 * 120e-6)
