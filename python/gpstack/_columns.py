"""The columns of a table, and how they become the matrix that a model reads."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from ._cells import Kind, in_order, kind_of, meaning_of, names_of, numbers_of
from ._results import Array

#: The index of a category that the training rows lack.
NEW_CATEGORY = -1
_ONLY_AUTO = "only model='auto' takes missing cells and new categories"


def is_frame(table: Any) -> bool:
    return hasattr(table, "iloc") and table.ndim == 2


def as_table(given: Any) -> Any:
    """Returns a pandas frame as it is, and all else as an array of rows and columns, which keeps the type of its cells.
    scikit-learn refuses what is sparse, empty or of another rank, and names of mixed types."""
    if is_frame(given):
        validate_data(BaseEstimator(), given, skip_check_array=True)
        check_array(np.empty(given.shape, dtype=bool))
        return given
    if isinstance(given, np.ma.MaskedArray):
        given = np.array(given.tolist(), dtype=object)  # A masked cell becomes None.
    elif isinstance(given, np.matrix):
        given = np.asarray(given)
    elif isinstance(given, np.ndarray) and given.dtype.names and given.ndim == 1:
        given = np.array([list(row) for row in given], dtype=object)
    elif isinstance(given, list | tuple) and np.asarray(given).dtype.kind in "US":
        given = np.array(given, dtype=object)  # Rows of numbers and text would otherwise become all text.
    return check_array(given, dtype=None, ensure_all_finite=False)


def labels_of(table: Any) -> list[str] | None:
    """The names of the columns, if they all have one in text."""
    labels = list(getattr(table, "columns", []))
    return labels if labels and all(isinstance(label, str) for label in labels) else None


def _columns_of(table: Any) -> list[Any]:
    return [cells for _, cells in table.items()] if is_frame(table) else list(table.T)


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind = Kind.NUMBER
    categories: tuple[str, ...] = ()


@dataclass(frozen=True)
class Columns:
    inputs: tuple[Column, ...]
    #: Whether the model takes a category as its index, as an automatic one does. Others take an indicator for each.
    indexed: bool = False

    @staticmethod
    def by_position(count: int, indexed: bool = False) -> "Columns":
        return Columns(tuple(Column(f"x{n + 1}") for n in range(count)), indexed)

    @staticmethod
    def of(table: Any, labels: list[str] | None, categorical: Sequence[int], indexed: bool) -> "Columns":
        """An automatic model takes any numbers as the names of categories, so it is given those as they are."""
        inputs = []
        names = labels or [column.name for column in Columns.by_position(table.shape[1]).inputs]
        for position, cells in enumerate(_columns_of(table)):
            kind = kind_of(cells)
            if position in categorical and not (indexed and kind == Kind.NUMBER):
                kind = Kind.CATEGORY
            categories = (
                in_order({name for name in names_of(cells) if name is not None}) if kind == Kind.CATEGORY else ()
            )
            if kind == Kind.CATEGORY and not categories:
                kind = Kind.NUMBER  # All its cells are missing.
            inputs.append(Column(names[position], kind, categories))
        return Columns(tuple(inputs), indexed)

    @property
    def are_numbers(self) -> bool:
        return all(column.kind == Kind.NUMBER for column in self.inputs)

    @property
    def width(self) -> int:
        """The columns of the matrix."""
        return sum(1 if self.indexed else len(column.categories) or 1 for column in self.inputs)

    def encode(self, table: Any, takes_gaps: bool = False) -> Array:
        """Indicators move the later columns, so beside them a gap is refused here, where its column has a name."""
        if self.are_numbers and not is_frame(table) and table.dtype.kind in "biuf":
            return np.require(table, np.float64, ["ALIGNED"])
        parts = []
        refuses_gaps = self.width > len(self.inputs) and not takes_gaps
        for position, (column, cells) in enumerate(zip(self.inputs, _columns_of(table), strict=True)):
            try:
                parts.append(self._encode(column, cells))
                if refuses_gaps and np.isnan(parts[-1]).any():
                    raise ValueError(f"row {np.isnan(parts[-1]).argmax()} is missing; {_ONLY_AUTO}")
            except ValueError as error:
                raise ValueError(f"column {position} of X, {column.name!r}: {error}") from None
        return np.column_stack(parts)

    def _encode(self, column: Column, cells: Any) -> Array:
        if column.kind != Kind.CATEGORY:
            return numbers_of(cells, column.kind)
        names = names_of(cells)
        index: dict[str | float | None, float] = {meaning_of(name): n for n, name in enumerate(column.categories)}
        index.update((name, n) for n, name in enumerate(column.categories))
        index[None] = np.nan
        found = {
            name: index.get(name if name in index else meaning_of(name or ""), NEW_CATEGORY) for name in set(names)
        }
        codes = np.array([found[name] for name in names], dtype=np.float64)
        if self.indexed:
            if np.mean(codes == NEW_CATEGORY) > 0.5:
                example = names[np.argmax(codes == NEW_CATEGORY)]
                warnings.warn(
                    f"most cells of {column.name!r} have a category that the training rows lack, such as {example!r}",
                    stacklevel=2,
                )
            return codes
        for row in np.flatnonzero(~(codes >= 0))[:1]:
            fault = "is missing" if names[row] is None else f"has {names[row]!r}, which the training rows lack"
            raise ValueError(f"row {row} {fault}; {_ONLY_AUTO}")
        return (codes[:, None] == np.arange(len(column.categories))).astype(np.float64)


def position_of(column: Any, labels: list[str] | None, count: int, option: str) -> int:
    """Finds a column that an option gives by its name or its position."""
    if isinstance(column, str) and labels and column in labels:
        return labels.index(column)
    if isinstance(column, int | np.integer) and not isinstance(column, bool) and -count <= column < count:
        return int(column) % count
    named = f", or one of {labels}" if labels else ""
    raise ValueError(f"{option} has {column!r}, which is no column of X; give a position from 0 to {count - 1}{named}")


def as_matrix(given: Any, name: str) -> Array:
    """Returns numbers such as y, with a column for each target. What is not finite is left for the model to judge."""
    if isinstance(given, np.ma.MaskedArray):
        given = np.where(np.ma.getmaskarray(given), np.nan, given.data)
    if not (type(given) is np.ndarray and given.dtype == np.float64 and given.ndim in (1, 2) and given.flags.aligned):
        if given is None or np.isscalar(given) or getattr(given, "ndim", None) == 0:
            raise ValueError(f"{name} is {given!r}; give a value for each row")
        types = given.dtypes if is_frame(given) else [getattr(given, "dtype", None)]
        if any(getattr(dtype, "kind", "") in ("M", "m") for dtype in types):
            raise ValueError(f"{name} has dates or durations; give numbers, in the unit that you want to predict")
        given = check_array(given, dtype=np.float64, ensure_2d=False, ensure_all_finite=False, copy=True)
    return given[:, None] if given.ndim == 1 else given
