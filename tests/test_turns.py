import os
import subprocess
import sys

import pytest

from rankcast.turns import take_turns


def job(log, name, steps):
    code = f"""
from rankcast.turns import wait_for_turn
for step in range({steps}):
    wait_for_turn(step / {steps})
    open({str(log)!r}, "a").write({name!r})
"""

    def run(environment):
        processes = [subprocess.Popen([sys.executable, "-c", code], env=os.environ | environment) for _ in range(2)]
        assert [process.wait() for process in processes] == [0, 0]

    return run


def test_the_job_that_is_least_far_along_goes_next(tmp_path):
    take_turns([job(tmp_path / "log", "a", 4), job(tmp_path / "log", "b", 2)], ranks=2)
    assert (tmp_path / "log").read_text() == "aabbaaaabbaa"


def test_one_failure_does_not_cost_the_other_measurements(tmp_path):
    with pytest.raises(ZeroDivisionError):
        take_turns([lambda _: 1 / 0, job(tmp_path / "log", "a", 2)], ranks=2)
    assert (tmp_path / "log").read_text() == "aaaa"
