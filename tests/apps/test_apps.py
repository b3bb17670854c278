import subprocess
import sys

import numpy as np
import pytest
from programs import machine

from rankcast import Job, RankcastError, predict, record_trace, select, skeleton
from rankcast.apps.grid import ProcessGrid
from rankcast.measure.installation import installation_for

BLOCKS = {"jacobi2d": "7x5", "jacobi2d-overlap": "2x9", "cg": "4x3x5", "wavefront": "3x4x6"}


def communication(trace):
    frame = trace.to_frame().query("kind != 'work'")
    return frame[["rank", "kind", "call", "iteration", "peer", "tag", "size_bytes"]].astype(str).to_numpy().tolist()


@pytest.mark.parametrize("app", BLOCKS)
def test_a_real_run_is_right_and_does_what_its_skeleton_does(app, tmp_path):
    command = [sys.executable, "-m", "rankcast.apps", app, "--block", BLOCKS[app], "--iterations", "3"]
    real = select(record_trace(command, Job(4, time_limit_s=200), scratch=tmp_path), iterations="0:")
    generated = skeleton(app, 4, 3, BLOCKS[app])
    assert communication(real) == communication(generated)
    assert set(generated.region_names) <= set(real.region_names)


@pytest.mark.parametrize(
    ("app", "sabotage"),
    [
        ("jacobi2d", "run._app._halo.edge_cells[:] = run._app._halo.edge_cells[0]"),
        ("cg", "run._app._halo.ghost_cells[:] = 0"),
        ("wavefront", "run._app._stages['signs'][:, 0] = 1"),
    ],
)
def test_the_check_notices_wrong_neighbour_data(app, sabotage):
    steps = f"run = Run('{app}', '{BLOCKS[app]}'); {sabotage}; run.iterate(3); run.check()"
    code = f"from rankcast.apps.running import Run; {steps}"
    command = [installation_for([sys.executable]).mpiexec, "-n", "2", sys.executable, "-c", code]
    result = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert result.returncode
    assert "wrong answer" in result.stderr


@pytest.mark.parametrize("app", BLOCKS)
@pytest.mark.parametrize("ranks", [1, 2, 7, 12, 64])
def test_skeletons_replay_at_any_rank_count_even_with_no_eager_sends(app, ranks):
    assert predict(skeleton(app, ranks, 2), machine(link={"eager_limit": 0})).iterations == 2


def test_overlap_hides_the_halo():
    plain, overlapped = (
        predict(skeleton(app, 2, 1, "1000x1000"), machine()) for app in ("jacobi2d", "jacobi2d-overlap")
    )
    # 7 flops for each of a million cells, an allreduce, and a halo of 8,000 bytes.
    assert plain.predicted.run_s == pytest.approx(7e-3 + 2 * 10.008e-6 + 18e-6)
    assert overlapped.predicted.run_s == pytest.approx(7e-3 + 2 * 10.008e-6)


@pytest.mark.parametrize(("ranks", "shape"), [(1, (1, 1, 1)), (12, (3, 2, 2)), (4096, (16, 16, 16)), (13, (13, 1, 1))])
def test_balanced_grids(ranks, shape):
    grid = ProcessGrid.balanced(ranks, 3)
    assert grid.shape == shape
    assert np.count_nonzero(grid.neighbour(np.arange(ranks), (1, 0, 0)) < 0) == ranks // shape[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("heat", 4, 1), "choose from jacobi2d"),
        (("cg", 0, 1), "ranks"),
        (("cg", 4, 1, "8x8"), "such as 32x32x32"),
        (("cg", 4096, 10**6), "at most 2,147,483,646 rows"),
    ],
)
def test_bad_requests(arguments, message):
    with pytest.raises(RankcastError, match=message):
        skeleton(*arguments)
