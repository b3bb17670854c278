import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from programs import machine, random_trace

from rankcast import RankcastError, load_trace, predict, save_trace
from rankcast.trace.table import BLOCK


@pytest.fixture
def trace():
    timed = predict(random_trace(3), machine(), timeline=True).timeline
    blocks = np.array([(4, 0, 10), (4, 1, 2**40), (9, 1, 3)], BLOCK)
    return replace(timed, blocks=blocks, hosts=("nøde",) * timed.ranks, unmodelled=("MPI_Put",))


def test_everything_comes_back(tmp_path, trace):
    save_trace(trace, tmp_path / "t.parquet")
    loaded = load_trace(tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(loaded.to_frame(), trace.to_frame())
    assert [members.tolist() for members in loaded.communicators] == [
        members.tolist() for members in trace.communicators
    ]
    assert loaded.blocks.tolist() == trace.blocks.tolist()
    assert (loaded.hosts, loaded.unmodelled, loaded.provenance) == (trace.hosts, trace.unmodelled, trace.provenance)


def test_a_cut_file_is_refused(tmp_path, trace):
    path = tmp_path / "t.parquet"
    save_trace(trace, path)
    whole = path.read_bytes()
    for length in [0, 4, *random.Random(0).sample(range(len(whole)), 20)]:
        path.write_bytes(whole[:length])
        with pytest.raises(RankcastError, match=r"t\.parquet"):
            load_trace(path)


def test_another_parquet_file_is_refused(tmp_path):
    pd.DataFrame({"a": [1]}).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(RankcastError, match="not a rankcast trace"):
        load_trace(tmp_path / "t.parquet")


@pytest.mark.parametrize(
    ("column", "value"), [("peer", 99), ("rows_to_wait", 10**6), ("call", 200), ("kind", 9), ("size_bytes", -1)]
)
def test_a_broken_table_never_reaches_the_engine(column, value):
    trace = random_trace(3)
    getattr(trace, column)[1] = value
    with pytest.raises(RankcastError, match="row"):
        predict(trace, machine())
