"""The cells of one column of a frame or an array, as numbers or as the names of categories."""

import datetime
import enum
import numbers
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._results import Array

_ISO_DATE = re.compile(r"\s*\d{4}-\d\d-\d\d([T ]\d\d:[\d:.+Z-]+)?\s*")


class Kind(enum.IntEnum):
    """What a column holds. A date counts days since 1970 in UTC, and a clock time or a duration hours, as in fit_csv.
    The numbers are those of the model file."""

    NUMBER = 0
    DATE = 1
    CLOCK = 2
    CATEGORY = 3


def is_missing(cell: Any) -> bool:
    """NaN and NaT differ from themselves, and pandas' NA does not say."""
    same = cell == cell
    return cell is None or not (isinstance(same, bool | np.bool_) and same)


def cells_of(column: Any) -> NDArray[Any]:
    """Returns a column of pandas or NumPy as an array, in a type of NumPy's own where there is one."""
    if not hasattr(column, "to_numpy"):
        return np.asarray(column)
    if getattr(column.dtype, "tz", None) is not None:
        column = column.dt.tz_convert(None)
    elif hasattr(column.dtype, "freq"):
        column = column.dt.to_timestamp()
    return np.asarray(column.to_numpy())


def is_mostly_distinct(distinct: int, rows: int) -> bool:
    """Whether a column has too many values for them to be categories."""
    return distinct > max(10, rows / 2)


def _kind_of_text(cells: list[Any]) -> Kind:
    """Dates and numbers are often left as text when a file is read."""
    if all(isinstance(cell, str) and _ISO_DATE.fullmatch(cell) for cell in cells):
        return Kind.DATE
    names = set(map(name_of, cells))
    is_numeric = is_mostly_distinct(len(names), len(cells)) and all(number_in(name) is not None for name in names)
    return Kind.NUMBER if is_numeric else Kind.CATEGORY


def kind_of(column: Any) -> Kind:
    if column.dtype.name == "category":
        return Kind.CATEGORY
    cells = cells_of(column)
    if cells.dtype.kind not in "OUST":
        return {"M": Kind.DATE, "m": Kind.CLOCK}.get(cells.dtype.kind, Kind.NUMBER)
    present = [cell for cell in cells if not is_missing(cell)]
    if any(isinstance(cell, str | bytes | enum.Enum) for cell in present):
        return _kind_of_text(present)
    if present and isinstance(present[0], datetime.date | np.datetime64):
        return Kind.DATE
    if present and isinstance(present[0], datetime.time | datetime.timedelta | np.timedelta64):
        return Kind.CLOCK
    return Kind.NUMBER


def _days_of(dates: NDArray[Any]) -> Array:
    return np.asarray((dates - np.datetime64("1970-01-01")) / np.timedelta64(1, "D"))


def _days(cell: Any) -> float:
    if isinstance(cell, str) and _ISO_DATE.fullmatch(cell):
        cell = datetime.datetime.fromisoformat(cell.strip().replace("Z", "+00:00"))
    if isinstance(cell, datetime.datetime) and cell.tzinfo is not None:
        cell = cell.astimezone(datetime.timezone.utc).replace(tzinfo=None)
    if not isinstance(cell, datetime.date | np.datetime64):
        raise ValueError(f"{cell!r} is not a date such as 2024-01-31; convert the column with pandas.to_datetime")
    return float(_days_of(np.array(cell, dtype="datetime64[us]")))


def _hours(cell: Any) -> float:
    if isinstance(cell, str):
        cell = datetime.time.fromisoformat(cell)
    if isinstance(cell, datetime.time):
        return cell.hour + cell.minute / 60 + (cell.second + cell.microsecond / 1e6) / 3600
    if not isinstance(cell, datetime.timedelta | np.timedelta64):
        raise ValueError(f"{cell!r} is neither a time of day nor a duration")
    return float(cell / np.timedelta64(1, "h"))


def numbers_of(column: Any, kind: Kind) -> Array:
    """A missing cell is NaN. A cell of another kind is a ValueError."""
    cells = cells_of(column)
    if kind == Kind.NUMBER and cells.dtype.kind in "biuf":
        return cells.astype(np.float64)
    if kind == Kind.DATE and cells.dtype.kind == "M":
        return _days_of(cells)
    if kind == Kind.CLOCK and cells.dtype.kind == "m":
        return cells / np.timedelta64(1, "h")
    if cells.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if kind == Kind.NUMBER and kind_of(cells) in (Kind.DATE, Kind.CLOCK):
        raise ValueError("it has dates or times, where the training rows had numbers")
    convert: Any = {Kind.NUMBER: float, Kind.DATE: _days, Kind.CLOCK: _hours}[kind]
    return np.array([np.nan if is_missing(cell) else convert(cell) for cell in cells], dtype=np.float64)


def name_of(cell: Any) -> str:
    """The text that a file holds for a category. A column of integers with a gap has floats, so 3.0 is "3"."""
    if isinstance(cell, numbers.Real) and not isinstance(cell, bool) and float(cell).is_integer():
        return str(int(cell))  # type: ignore[call-overload]
    return (cell.decode() if isinstance(cell, bytes) else str(cell)).strip()


def names_of(column: Any) -> list[str | None]:
    """A missing cell is None, and so is an empty one."""
    cells = cells_of(column)
    # A float32 keeps its type, whose text is the shortest that reads back.
    listed = cells if cells.dtype.kind == "f" else cells.astype(object)
    return [None if is_missing(cell) else name_of(cell) or None for cell in listed]


def number_in(name: str) -> float | None:
    try:
        return float(name)
    except ValueError:
        return None


def meaning_of(name: str) -> float | str:
    """What the spellings of one category share, such as "01" and "1", or "TRUE", "True" and "1"."""
    number = {"false": 0.0, "true": 1.0}.get(name.lower(), number_in(name))
    return name if number is None or np.isnan(number) else number


def in_order(names: set[str]) -> tuple[str, ...]:
    """Numbers in order, then text in order, so that the order of the rows does not matter."""
    return tuple(sorted(names, key=lambda name: (np.inf if isinstance(key := meaning_of(name), str) else key, name)))
