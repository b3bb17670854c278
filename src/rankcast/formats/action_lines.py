"""Split text whose lines are "NUMBER word NUMBER...", at the speed of the disk."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rankcast.errors import RankcastError
from rankcast.files import read_text
from rankcast.jit import inlined, kernel
from rankcast.trace.table import Array

_LINE = np.dtype([("offset", np.int64), ("first", np.int64), ("count", np.int32), ("word", np.int32)])
_NEWLINE, _SPACE, _HASH, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _LETTER_E = b"\n #+-.09e"
_LOWER_CASE = 0x20


@dataclass(frozen=True)
class ActionLines:
    paths: Sequence[Path]
    text: bytes
    file_ends: Array
    lines: Array
    values: Array
    """Every token as a number, or NaN where it isn't one."""

    @classmethod
    def read(cls, paths: Sequence[Path], words: Sequence[str]) -> "ActionLines":
        """`word` is each line's index into `words`, whatever its case, or -1."""
        texts = [read_text(path).encode() + b"\n" for path in paths]
        text = b"".join(texts)
        spellings = np.array([word.lower().encode() for word in words], "S32").view(np.uint8).reshape(-1, 32)
        lines, values = _tokenise(np.frombuffer(text, np.uint8), spellings, np.empty(text.count(b"\n"), _LINE))
        return cls(paths, text, np.cumsum([len(part) for part in texts]), lines, values)

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, chosen: Array) -> "ActionLines":
        return replace(self, lines=self.lines[chosen])

    @property
    def word(self) -> Array:
        return self.lines["word"]

    @property
    def leading_number(self) -> Array:
        return self.values[self.lines["first"]]

    @property
    def argument_count(self) -> Array:
        return self.lines["count"] - 2

    @property
    def file_index(self) -> Array:
        return np.searchsorted(self.file_ends, self.lines["offset"], side="right")

    def argument(self, position: int | Array, default: float = 0) -> Array:
        present = position < self.argument_count
        values = np.where(present, self.values.take(self.lines["first"] + 2 + position, mode="clip"), default)
        self.refuse(~np.isfinite(values), "an argument is not a number")
        return values

    def refuse(self, is_wrong: Array, problem: str) -> None:
        """Raise an error that quotes the first line for which `is_wrong` holds, if there is one."""
        if is_wrong.any():
            offset, file = self.lines["offset"][is_wrong.argmax()], self.file_index[is_wrong.argmax()]
            number = 1 + self.text.count(b"\n", self.file_ends[file - 1] if file else 0, offset)
            line = self.text[offset : self.text.index(b"\n", offset)].decode().strip()
            raise RankcastError(f"{self.paths[file]}, line {number}: {problem}: {line[:80]!r}")


@kernel
def _tokenise(text: Array, spellings: Array, lines: Array) -> tuple[Array, Array]:
    values = np.empty(len(text) // 2 + 1)
    line_count = value_count = position = 0
    while position < len(text):
        line = lines[line_count]
        line.offset, line.first, line.word = position, value_count, -1
        while text[position] != _NEWLINE:
            start = position
            if text[position] == _HASH:
                while text[position] != _NEWLINE:
                    position += 1
            elif text[position] <= _SPACE:
                position += 1
            else:
                while text[position] > _SPACE:
                    position += 1
                if value_count == line.first + 1:
                    line.word = _find_word(text, start, position, spellings)
                values[value_count] = _parse_number(text, start, position)
                value_count += 1
        position += 1
        line.count = value_count - line.first
        line_count += line.count > 0
    return lines[:line_count], values[:value_count]


@inlined
def _find_word(text: Array, start: int, end: int, spellings: Array) -> int:
    if end - start < spellings.shape[1]:
        for word in range(len(spellings)):
            same = 0
            while start + same < end and spellings[word, same] | _LOWER_CASE == text[start + same] | _LOWER_CASE:
                same += 1
            if start + same == end and spellings[word, same] == 0:
                return word
    return -1


@inlined
def _parse_number(text: Array, start: int, end: int) -> float:
    number, decimals, position = _parse_digits(text, start)
    exponent = 0.0
    if text[position] | _LOWER_CASE == _LETTER_E:
        exponent, _, position = _parse_digits(text, position + 1)
    if position != end:
        return math.nan
    exponent -= decimals
    return number if exponent == 0 else number * 10.0**exponent if exponent > 0 else number / 10.0**-exponent


@inlined
def _parse_digits(text: Array, position: int) -> tuple[float, int, int]:
    """The signed digits from `position` as a whole number, how many follow a point, and where they end."""
    sign = -1.0 if text[position] == _MINUS else 1.0
    position += text[position] == _MINUS or text[position] == _PLUS
    number, digits, digits_before_point = 0.0, 0, -1
    while _ZERO <= text[position] <= _NINE or (text[position] == _POINT and digits_before_point < 0):
        if text[position] == _POINT:
            digits_before_point = digits
        else:
            number, digits = 10 * number + (text[position] - _ZERO), digits + 1
        position += 1
    decimals = 0 if digits_before_point < 0 else digits - digits_before_point
    return sign * number if digits else math.nan, decimals, position
