import subprocess
import sys
import tarfile
from functools import cache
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
def public_data(tmp_path_factory):
    """Gives the folder of one set of public measurements, by name."""
    folder = tmp_path_factory.mktemp("public")

    @cache
    def unpack(name):
        archive = Path(__file__).parents[2] / "shared" / "data" / f"{name}.tar.xz"
        if not archive.exists():
            pytest.skip("the public measurements are not beside the checkout")
        with tarfile.open(archive) as tar:
            tar.extractall(folder, filter="data")
        return folder / name

    return unpack
