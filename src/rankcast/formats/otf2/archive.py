"""The OTF2 C library, which the `otf2` package ships, called without that package's Python layers."""

import ctypes
import functools
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from ctypes import byref, c_char_p, c_int, c_uint8, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

from rankcast.errors import RankcastError
from rankcast.formats.otf2.events import EVENT, compiled_callbacks
from rankcast.formats.otf2.layout import count_records, find_definitions
from rankcast.trace.table import Array

Records = dict[str, list[tuple[Any, ...]]]

# The leading fields of the definitions that are read.
_DEFINITIONS: dict[str, tuple[Any, ...]] = {
    "ClockProperties": (c_uint64, c_uint64),
    "String": (c_uint32, c_char_p),
    "SystemTreeNode": (c_uint32, c_uint32, c_uint32, c_uint32),
    "SystemTreeNodeDomain": (c_uint32, c_uint8),
    "LocationGroup": (c_uint32, c_uint32, c_uint8, c_uint32),
    "Location": (c_uint64, c_uint32, c_uint8, c_uint64, c_uint32),
    "Region": (c_uint32, c_uint32),
    "CallingContext": (c_uint32, c_uint32),
    "Group": (c_uint32, c_uint32, c_uint8, c_uint8, c_uint32, c_uint32, c_void_p),
    "Comm": (c_uint32, c_uint32, c_uint32),
    "InterComm": (c_uint32,),
}
_PLAIN_FILES = 1
_CHUNK_BYTES = range(2**18, 2**24 + 1)


@ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, c_uint64, c_void_p, c_int)  # type: ignore[untyped-decorator]
def _keep_quiet(_data: int, _file: int, _line: int, _function: int, code: int) -> int:
    return code


@functools.cache
def _load_library() -> ctypes.CDLL:
    from _otf2.Config import lib_path

    # A handle of our own, since the package sets the types of its handle's functions.
    library = ctypes.CDLL(lib_path())
    getters = (f"Reader_Get{kind}Reader" for kind in ("GlobalDef", "Def", "Evt"))
    makers = ("Reader_Open", "EvtReaderCallbacks_New", "GlobalDefReaderCallbacks_New", "Error_RegisterCallback")
    for name in (*getters, *makers):
        getattr(library, f"OTF2_{name}").restype = c_void_p
    library.OTF2_Error_GetDescription.restype = c_char_p
    return library


@contextmanager
def open_archive(anchor: Path) -> Iterator["Archive"]:
    try:
        library = _load_library()
    except ImportError as error:
        raise RankcastError(f"{anchor}: OTF2 needs the otf2 package: pip install otf2==3.2") from error
    with ExitStack() as cleanup:
        previous = c_void_p(library.OTF2_Error_RegisterCallback(_keep_quiet, None))
        cleanup.callback(library.OTF2_Error_RegisterCallback, previous, None)
        yield Archive(library, anchor, cleanup)


class Archive:
    def __init__(self, library: ctypes.CDLL, anchor: Path, cleanup: ExitStack) -> None:
        self._library, self._cleanup, self._anchor = library, cleanup, anchor
        self._definitions = find_definitions(anchor)
        self._folder = self._definitions.with_suffix("")
        self._log = np.empty(1, EVENT)

        # The library finds the other files by the anchor's name, so it gets links that are named alike.
        links = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        for name, target in {"t.otf2": anchor, "t.def": self._definitions, "t": self._folder}.items():
            (links / name).symlink_to(target.absolute())
        self._reader = self._make(anchor, "Reader_Open", os.fsencode(links / "t.otf2"))
        cleanup.callback(library.OTF2_Reader_Close, self._reader)
        self._call(anchor, "SetSerialCollectiveCallbacks")

        substrate, event_chunk, definition_chunk, creator = c_uint8(), c_uint64(), c_uint64(), c_char_p()
        self._call(anchor, "GetFileSubstrate", byref(substrate))
        self._call(anchor, "GetChunkSize", byref(event_chunk), byref(definition_chunk))
        self._call(anchor, "GetCreator", byref(creator))
        self.creator = (creator.value or b"").decode(errors="replace")
        self._event_chunk_bytes, self._definition_chunk_bytes = event_chunk.value, definition_chunk.value
        if substrate.value != _PLAIN_FILES:
            raise RankcastError(f"{anchor}: not stored as plain files; record it with SCOREP_TRACING_USE_SION=false")
        if event_chunk.value not in _CHUNK_BYTES or definition_chunk.value not in _CHUNK_BYTES:
            raise RankcastError(f"{anchor}: corrupt: its chunk sizes are impossible")

    def read_definitions(self) -> Records:
        path, expected = self._definitions, c_uint64()
        self._call(self._anchor, "GetNumberOfGlobalDefinitions", byref(expected))
        count = count_records(path, self._definition_chunk_bytes, holds_events=False)
        if count < expected.value:
            raise RankcastError(f"{path}: has {count:,} of its {expected.value:,} definitions")
        records: Records = {name: [] for name in _DEFINITIONS}
        collectors = {name: _collector(name, found) for name, found in records.items()}
        reader = self._make(path, "Reader_GetGlobalDefReader", self._reader)
        self._call(path, "RegisterGlobalDefCallbacks", reader, self._callbacks("GlobalDef", collectors), None)
        self._call(path, "ReadAllGlobalDefinitions", reader, byref(c_uint64()))
        self._call(path, "CloseGlobalDefReader", reader)
        return records

    def select(self, locations: list[int]) -> None:
        """Name every location that will be read."""
        for location in locations:
            self._call(self._anchor, "SelectLocation", c_uint64(location))
        self._call(self._folder, "OpenDefFiles")
        self._call(self._folder, "OpenEvtFiles")
        addresses = {name: c_void_p(callback.address) for name, callback in compiled_callbacks().items()}
        self._event_callbacks = self._callbacks("Evt", addresses)
        # The format can do without the locations' own definitions, but Score-P's events mean nothing without them.
        self._has_local_definitions = self.creator.startswith("Score-P") or any(self._folder.glob("*.def"))

    def events_path(self, location: int) -> str:
        return f"{self._folder}/{location}.evt"

    def read_events(self, location: int, expected: int) -> Array:
        """With global references and corrected clocks. The next call overwrites the result."""
        path = self.events_path(location)
        count = count_records(path, self._event_chunk_bytes, holds_events=True)
        if count < expected:
            raise RankcastError(f"{path}: has {count:,} of its {expected:,} events")
        if self._has_local_definitions:
            self._read_local_definitions(location)
        if len(self._log) <= count:
            self._log = np.empty(count + 1, EVENT)
        self._log["event"][0] = 0
        reader, read = self._make(path, "Reader_GetEvtReader", self._reader, c_uint64(location)), c_uint64()
        self._call(path, "RegisterEvtCallbacks", reader, self._event_callbacks, c_void_p(self._log.ctypes.data))
        self._call(path, "ReadLocalEvents", reader, c_uint64(count), byref(read))
        self._call(path, "CloseEvtReader", reader)
        if read.value != count:
            raise RankcastError(f"{path}: corrupt after event {read.value:,}")
        return self._log[1 : 1 + self._log["event"][0]]

    def _read_local_definitions(self, location: int) -> None:
        """The library keeps their mappings and clock offsets, and applies them to the events."""
        path = f"{self._folder}/{location}.def"
        if count_records(path, self._definition_chunk_bytes, holds_events=False):
            reader = self._make(path, "Reader_GetDefReader", self._reader, c_uint64(location))
            self._call(path, "ReadAllLocalDefinitions", reader, byref(c_uint64()))
            self._call(path, "CloseDefReader", reader)

    def _callbacks(self, kind: str, functions: dict[str, Any]) -> c_void_p:
        table = self._make(self._anchor, f"{kind}ReaderCallbacks_New")
        self._cleanup.callback(getattr(self._library, f"OTF2_{kind}ReaderCallbacks_Delete"), table)
        for name, function in functions.items():
            getattr(self._library, f"OTF2_{kind}ReaderCallbacks_Set{name}Callback")(table, function)
        return table

    def _make(self, path: str | Path, name: str, *arguments: Any) -> c_void_p:
        if not (address := getattr(self._library, f"OTF2_{name}")(*arguments)):
            raise RankcastError(f"{path}: the OTF2 library cannot open it; it is corrupt, or of a later version")
        return c_void_p(address)

    def _call(self, path: str | Path, name: str, *arguments: Any) -> None:
        if code := getattr(self._library, f"OTF2_Reader_{name}")(self._reader, *arguments):
            cause = self._library.OTF2_Error_GetDescription(code).decode()
            raise RankcastError(f"{path}: the OTF2 library cannot read it: {cause}")


def _collector(name: str, found: list[tuple[Any, ...]]) -> Any:
    def collect(_: int, *fields: Any) -> int:
        if name == "Group":
            *leading, count, address = fields
            fields = (*leading, np.frombuffer(ctypes.string_at(address, 8 * count), np.int64))
        found.append(fields)
        return 0

    return ctypes.CFUNCTYPE(c_int, c_void_p, *_DEFINITIONS[name])(collect)
