"""From whichever path the user gave to the files of all ranks."""

import re
from pathlib import Path

from rankcast.errors import RankcastError, bullet_list
from rankcast.files import read_text
from rankcast.trace.table import MAX_RANKS


def rank_paths(path: Path) -> list[Path]:
    meta = _meta_of(path)
    settings = _settings(meta)
    count = settings.get("numprocs", "")
    if not re.fullmatch(r"[0-9]{1,8}", count) or not 1 <= int(count) <= MAX_RANKS:
        raise RankcastError(f"{meta}: not a DUMPI .meta file: it has no line such as 'numprocs=4'")
    ranks = int(count)

    # Traces get moved and renamed, so the name of the .meta file counts for more than the prefix in it.
    present = {file.name for file in meta.parent.iterdir()}
    prefixes = [_prefix(path.name), meta.stem, _recorded_prefix(settings)]
    found = set(map(_prefix, present))
    prefix = next((prefix for prefix in prefixes if prefix and prefix in found), meta.stem)
    names = [f"{prefix}-{rank:04}.bin" for rank in range(ranks)]
    if missing := [name for name in names if name not in present]:
        listed = bullet_list(missing, str)
        raise RankcastError(f"{meta}: the run had {ranks:,} ranks, and these files are missing:{listed}")
    if (extra := f"{prefix}-{ranks:04}.bin") in present:
        raise RankcastError(f"{meta}: the run had {ranks:,} ranks, so {extra} is from another run; move it away")
    return [meta.with_name(name) for name in names]


def _meta_of(path: Path) -> Path:
    if path.is_dir():
        metas = sorted(path.glob("*.meta"))
        if len(metas) > 1:
            listed = bullet_list(metas, lambda meta: meta.name)
            raise RankcastError(f"{path}: holds several DUMPI traces; name one:{listed}")
        if not metas:
            raise RankcastError(f"{path}: holds no .meta file, which says how many ranks a DUMPI trace has")
        return metas[0]
    if path.suffix == ".meta":
        return path
    if not path.exists():
        raise RankcastError(f"{path}: No such file or directory")
    if not (prefix := _prefix(path.name)):
        raise RankcastError(f"{path}: a rank's DUMPI file must keep a name such as run-0000.bin")
    if (meta := path.with_name(f"{prefix}.meta")).exists():
        return meta
    for renamed in sorted(path.parent.glob("*.meta")):
        if _recorded_prefix(_settings(renamed)) == prefix:
            return renamed
    raise RankcastError(f"{path}: {meta.name} is missing, which says how many ranks the run had")


def _settings(meta: Path) -> dict[str, str]:
    lines = (line.partition("=") for line in read_text(meta).splitlines())
    return {key.strip(): value.strip() for key, _, value in lines}


def _recorded_prefix(settings: dict[str, str]) -> str:
    return settings.get("fileprefix", "").rpartition("/")[2]


def _prefix(file_name: str) -> str:
    match = re.fullmatch(r"(.+)-\d{4,}\.bin", file_name)
    return match[1] if match else ""
