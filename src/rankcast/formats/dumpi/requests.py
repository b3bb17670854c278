"""Which requests each wait or test completed, and what the statuses say about them."""

from typing import NamedTuple

import numpy as np

from rankcast.formats.dumpi.layouts import labelled
from rankcast.formats.dumpi.rank_file import RankFile
from rankcast.formats.dumpi.stream import STATUS_BYTES
from rankcast.trace.table import Array

FREE = labelled("Request_free")
_ONE, _ALL = labelled("Wait Test") | FREE, labelled("Waitall Testall")
_ANY, _SOME = labelled("Waitany Testany"), labelled("Waitsome Testsome")
COMPLETIONS = (_ONE | _ALL | _ANY | _SOME) & ~FREE
FIRST_REQUEST = 2
"""The handles below stand for no request."""


class Endings(NamedTuple):
    """One entry for each request that was completed or freed."""

    record: Array
    handle: Array
    status_at: Array
    """Where its status lies in the file, or 0."""


class Statuses(NamedTuple):
    source: Array
    tag: Array
    is_cancelled: Array


def request_endings(file: RankFile) -> Endings:
    arguments = file.arguments
    one, every, any_of, some = (
        records[arguments["flag"][records] != 0] for records in map(file.calls, (_ONE, _ALL, _ANY, _SOME))
    )
    any_of = any_of[arguments["index"][any_of] >= 0]
    every_owner, every_position, _ = file.items(arguments["requests"][every])
    some_owner, some_position, some_index = file.items(arguments["indices"][some])

    listing = np.concatenate([every[every_owner], some[some_owner], any_of])
    index = np.concatenate([every_position, some_index, arguments["index"][any_of]])
    lists = arguments["requests"][listing]
    if np.any((index < 0) | (index >= file.lengths(lists))):
        raise file.corrupt("a wait or test completes a request that it was not given")
    record = np.concatenate([listing, one])
    handle = np.concatenate([file.integers(lists + 4 + 4 * index), arguments["request"][one]])
    position = np.concatenate([every_position, some_position, np.zeros(len(any_of) + len(one), int)])
    is_request = handle >= FIRST_REQUEST
    return Endings(record[is_request], handle[is_request], status_places(file, record, position)[is_request])


def status_places(file: RankFile, records: Array, position: Array | int) -> Array:
    """0 where the program ignored the status, or DUMPI was told to."""
    lists = file.arguments["statuses"][records]
    return np.where(position < file.lengths(lists), lists + 4 + STATUS_BYTES * position, 0)


def statuses_at(file: RankFile, places: Array) -> Statuses:
    return Statuses(file.integers(places + 4), file.integers(places + 10), file.data[places + 8] != 0)
