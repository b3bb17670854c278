"""Reading an OTF2 archive into a Trace, beside only looping over its events with the otf2 package's reader."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import otf2

from rankcast.formats.otf2.layout import find_anchor
from rankcast.formats.otf2.reader import read_otf2


def count_events(anchor: Path) -> int:
    with otf2.reader.open(str(anchor)) as archive:
        return sum(1 for _ in archive.events)


def cpu_s(read: Callable[[Path], object], anchor: Path) -> float:
    before_s = time.process_time()
    read(anchor)
    return time.process_time() - before_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archives", nargs="+", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| Ranks | Events | otf2, CPU s | rankcast, CPU s | Ratio | rankcast's first read, CPU s |")
    print("|---" * 6 + "|")
    for anchor in map(find_anchor, options.archives):
        first_s = cpu_s(read_otf2, anchor)  # A process's first read also loads the compiled code.
        pairs = [(cpu_s(count_events, anchor), cpu_s(read_otf2, anchor)) for _ in range(options.repeats)]
        theirs_s, ours_s = map(min, zip(*pairs, strict=True))
        print(
            f"| {read_otf2(anchor).ranks:,} | {count_events(anchor):,} | {theirs_s:.2f} | {ours_s:.3f} "
            f"| {theirs_s / ours_s:.1f} | {first_s:.2f} |"
        )


if __name__ == "__main__":
    main()
