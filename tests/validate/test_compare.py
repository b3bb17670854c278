from dataclasses import replace

import pytest
from programs import machine, ranks, trace_of

from rankcast import RankcastError, compare_cases, load_cases, predict, save_machine, save_trace, summarise
from rankcast.validate.summary import noise_floor


def record(path, latency_us, network):
    """A stand-in for a measurement: 80 us of work, and then an empty message each way."""
    program = ranks(2)
    for rank, own in enumerate(program):
        own.work(us=80)
        own.wait(own.irecv(1 - rank), own.isend(1 - rank, 0))
    timed = predict(trace_of(program), machine(link={"latency": latency_us * 1e-6}), timeline=True).timeline
    save_trace(replace(timed, provenance={"network": network}), path)


@pytest.fixture
def folder(tmp_path):
    record(tmp_path / "trace.parquet", 1, "native")
    record(tmp_path / "again.parquet", 2, "native")
    record(tmp_path / "tcp-1.parquet", 10, "tcp")
    record(tmp_path / "tcp-2.parquet", 30, "tcp")
    calibration = {"message_error": 0.3, "work_noise": 0, "largest_message": 1000, "ranks": 2}
    link = {"ranges": [{"start": 0, "extra_latency": "15 us"}]}
    save_machine(machine(link=link, calibration=calibration), tmp_path / "m.yaml")
    return tmp_path


def compare(folder, *rows):
    (folder / "cases.csv").write_text("\n".join(["trace,machine,runs", *rows]))
    return compare_cases(load_cases(folder / "cases.csv"))


def test_errors_baselines_coverage_and_noise(folder):
    results = compare(folder, "trace.parquet,m.yaml,tcp-*.parquet", "trace.parquet,m.yaml,again.parquet")
    # The runs take 90 and 110 us. The models say 105, 90 and 80; ours ± 0.3 × 25 us.
    summary = summarise(results).set_index("model")
    assert summary.cases.tolist() == [1, 1, 1]
    assert summary.median_error.to_dict() == pytest.approx({"rankcast": 0.05, "latency_bandwidth": 0.1, "free": 0.2})
    assert summary.loc["rankcast", ["median_mpi_error", "runs_covered", "means_covered"]].tolist() == pytest.approx(
        [0.25, 0.5, 1]
    )
    assert noise_floor(results) == pytest.approx(1 / 82)
    assert results.warning.isna().all()


def test_comparing_a_trace_with_itself_is_flagged(folder):
    assert "compared with itself" in compare(folder, "trace.parquet,m.yaml,trace.parquet").warning[0]


def test_a_missing_run_is_named(folder):
    with pytest.raises(RankcastError, match=r"cases.csv, line 2: no file matches 'gone-\*'"):
        compare(folder, "trace.parquet,m.yaml,again.parquet;gone-*")
