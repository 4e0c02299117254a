"""A table's columns in a model file's metadata, in the text that fit_csv reads and writes.

After a signature and a version come the table's width, whether it has names, and two conventions of CSV files. The
inputs and the targets follow, each list after its length. A number ends in a space or a line break, and a string is its
length in bytes and then those bytes. examples/support/encoding_text.cpp is the other side.
"""

import re
from dataclasses import dataclass

from ._cells import Kind
from ._columns import Column, Columns

KEY = "fit_csv.columns"
_SIGNATURE = b"gpstack-columns "
#: Version 2 gives each column the first year that two digits stand for. Version 3 is the same for indexed categories.
_WITH_YEARS, _INDEXED = 2, 3
_USUAL_FIRST_YEAR = 1969
_NUMBER = re.compile(rb"(\d+)[ \n]")


@dataclass(frozen=True)
class Layout:
    columns: Columns
    targets: tuple[Column, ...]
    named: bool


def to_text(layout: Layout) -> str:
    def string(text: str) -> str:
        return f"{len(text.encode())} {text}\n"

    inputs, indexed = layout.columns.inputs, layout.columns.indexed
    text = f"{_SIGNATURE.decode()}{_INDEXED if indexed else 1}\n"
    text += f"{len(inputs) + len(layout.targets)} {layout.named:d} 0 0\n"
    year = f"{_USUAL_FIRST_YEAR} " if indexed else ""
    for first, columns in (0, inputs), (len(inputs), layout.targets):
        text += f"{len(columns)}\n"
        for position, column in enumerate(columns, first):
            text += f"{year}{position} {column.kind:d} {len(column.categories)} {string(column.name)}"
            text += "".join(map(string, column.categories))
    return text


class _Reader:
    def __init__(self, text: str) -> None:
        self._bytes = text.encode()
        self._at = len(_SIGNATURE)

    def number(self) -> int:
        match = _NUMBER.match(self._bytes, self._at)
        if match is None or not self._bytes.startswith(_SIGNATURE):
            raise ValueError("the description of the columns in the model file is damaged; fit and save again")
        self._at = match.end()
        return int(match[1])

    def string(self) -> str:
        length = self.number()
        self._at += length + 1
        return self._bytes[self._at - length - 1 : self._at - 1].decode()

    def column(self, version: int) -> Column:
        *_, kind, count = (self.number() for _ in range(4 if version >= _WITH_YEARS else 3))
        return Column(self.string(), Kind(kind), tuple(self.string() for _ in range(count)))


def from_text(text: str) -> Layout:
    reader = _Reader(text)
    version = reader.number()
    if version > _INDEXED:
        raise ValueError(f"the model file describes its columns in format {version}; update gpstack")
    _, named, _, _ = (reader.number() for _ in range(4))
    inputs, targets = (tuple(reader.column(version) for _ in range(reader.number())) for _ in range(2))
    return Layout(Columns(inputs, version == _INDEXED), targets, bool(named))
