"""What a measurement records about where it was made."""

import platform
import re
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path


def describe_system() -> dict[str, str]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "cpu": model[1] if model else platform.machine(),
        "date": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "rankcast": version("rankcast"),
    }
