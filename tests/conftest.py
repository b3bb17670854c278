import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

SMALLEST_MACHINE = """\
format: 1
ranks_per_node: 1
links:
  inter_node: {latency: 10 us, bandwidth: 1 GB/s}
"""


@pytest.fixture
def machine_file(tmp_path):
    path = tmp_path / "machine.yaml"
    path.write_text(SMALLEST_MACHINE)
    return path


@pytest.fixture
def cli(tmp_path):
    def run(*arguments, succeeds=True):
        command = [sys.executable, "-m", "rankcast", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
        assert (result.returncode == 0) == succeeds, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def sample_traces(tmp_path_factory):
    archive = Path(__file__).parents[2] / "shared" / "data" / "sample-traces.tar.xz"
    if not archive.exists():
        pytest.skip("the public sample traces are not beside the checkout")
    folder = tmp_path_factory.mktemp("samples")
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    return folder / "sample-traces"
