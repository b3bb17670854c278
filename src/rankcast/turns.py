"""Let several jobs on one machine take turns, so that a spell of noise hits them all alike.

A job calls `wait_for_turn` on every rank between short stretches of work. One that never does runs in one turn.
"""

import math
import os
import socket
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

_ADDRESS = "RANKCAST_TURNS"

Task = Callable[[dict[str, str]], None]
"""Runs a job with these extra environment variables."""


def wait_for_turn(progress: float) -> None:
    """Sleep until no other job is less far along. `progress` runs from 0 to 1."""
    if address := os.environ.get(_ADDRESS):
        try:
            with _announce(address, progress) as connection:
                connection.recv(1)
        except OSError:
            os._exit(1)  # Whoever wanted this measurement is gone.


def take_turns(tasks: Sequence[Task], ranks: int) -> None:
    """Run all tasks to their end, never two at once. If any fail, raise the first one's error then."""
    with ThreadPoolExecutor(len(tasks)) as threads, tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        players = [_Player(task, str(Path(folder) / str(index)), stack) for index, task in enumerate(tasks)]
        while (player := min(players, key=lambda player: player.progress)).progress < math.inf:
            player.play(threads, ranks)
    for player in players:
        player.result()


def _announce(address: str, progress: float) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(address)
    connection.sendall(repr(progress).encode())
    return connection


class _Player:
    def __init__(self, task: Task, address: str, stack: ExitStack) -> None:
        self.progress = -math.inf
        self._task, self._address = task, address
        self._future: Future[None] | None = None
        self._sleepers = stack.enter_context(ExitStack())
        self._listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        self._listener.bind(address)
        self._listener.listen()

    def play(self, threads: ThreadPoolExecutor, ranks: int) -> None:
        """Wake the job, and return when all its ranks sleep again or it has ended."""
        self._sleepers.close()
        self._future = self._future or threads.submit(self._run)
        for _ in range(ranks):
            self.progress = float(self._sleepers.enter_context(self._listener.accept()[0]).recv(64))
            if self.progress == math.inf:
                return

    def result(self) -> None:
        if self._future:
            self._future.result()

    def _run(self) -> None:
        try:
            self._task({_ADDRESS: self._address})
        finally:
            _announce(self._address, math.inf).close()
