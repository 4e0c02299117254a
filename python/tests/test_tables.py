"""Arrays and frames as people have them, and bad input."""

import datetime
from contextlib import nullcontext
from typing import Any

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpstack import FitWarning, GPClassifier, GPRegressor, Parameter, set_memory_limit


def unaligned(x: Any) -> Any:
    records = np.zeros(x.shape, dtype=[("flag", "u1"), ("value", "f8")])
    records["value"] = x
    return records["value"]


LAYOUTS = {
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=0)[::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "read-only": lambda x: np.broadcast_to(x, x.shape),
    "unaligned": unaligned,
    "list": lambda x: x.tolist(),
    "masked": np.ma.array,
    "frame": pd.DataFrame,
    "nullable": lambda x: pd.DataFrame(x).astype("Int64"),
    **{name: lambda x, name=name: x.astype(name) for name in ["f2", "f4", ">f8", "g", "i1", ">u4", "object"]},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_and_type_do_not_matter(layout: str) -> None:
    x = np.random.default_rng(0).integers(0, 50, (20, 2)).astype(float)
    y, convert = x[:, :1] // 3, LAYOUTS[layout]
    expected = GPRegressor("exact").fit(x, y).predict(x)
    assert_array_equal(GPRegressor("exact").fit(convert(x), convert(y)).predict(convert(x)), expected)


DATES = pd.Series(pd.to_datetime(["1970-01-02", "1970-01-11", "1969-12-31"]))


@pytest.mark.parametrize(
    ("column", "numbers"),
    [
        (DATES, [1, 10, -1]),
        (DATES.astype("datetime64[s]"), [1, 10, -1]),
        (DATES.dt.date, [1, 10, -1]),
        (["1970-01-02", "1970-01-11T06:00Z", None], [1, 10.25, np.nan]),
        (DATES.dt.to_period("D"), [1, 10, -1]),
        (DATES.dt.tz_localize(datetime.timezone(datetime.timedelta(hours=6))), [0.75, 9.75, -1.25]),
        (DATES.mask([False, True, False]), [1, np.nan, -1]),
        (pd.to_timedelta([30, 90, None], unit="min"), [0.5, 1.5, np.nan]),
        ([datetime.time(6, 30), datetime.time(0), None], [6.5, 0, np.nan]),
        (pd.array([True, False, None]), [1, 0, np.nan]),
        (pd.array([1, None, 3]), [1, np.nan, 3]),
        (["b", None, "a"], [1, np.nan, 0]),
        (pd.Categorical([10, 9, 10]), [1, 0, 1]),
        (pd.array(["é", "z", None], dtype="string"), [1, 0, np.nan]),
    ],
)
def test_a_frames_column_becomes_these_numbers(column: Any, numbers: list[float]) -> None:
    frame = pd.DataFrame({"a": column, "b": [1.0, 2, 4]})
    assert_allclose(GPRegressor().fit(frame, [1, 2, 3]).encode(frame)[:, 0], numbers)


def test_arrays_may_have_dates_text_and_masks() -> None:
    dates = DATES.to_numpy()[:, None]
    assert_allclose(GPRegressor().fit(dates, [1, 2, 3]).encode(dates)[:, 0], [1, 10, -1])
    listed = [[1.5, "b"], [2.5, "a"], [0.5, "b"]]
    assert_array_equal(GPRegressor("exact").fit(listed, [1, 2, 3]).encode(listed[:2]), [[1.5, 0, 1], [2.5, 1, 0]])
    masked = np.ma.masked_less([[1.0], [-999], [3]], 0)
    assert_array_equal(GPRegressor().fit(masked, [1, 2, 3]).encode(masked)[:, 0], [1, np.nan, 3])


@pytest.mark.parametrize("model", ["auto", "exact"])
@pytest.mark.parametrize("names", [["oak", "ash", "elm"], [7, 100, 8]], ids=str)
def test_categories_are_matched_by_value(rows: Any, model: str, names: list[Any]) -> None:
    x, y = rows
    group = np.arange(80) % 3
    frame = pd.DataFrame({"u": x[:, 0], "v": x[:, 1], "wood": np.array(names)[group]})
    y = y + np.array([0, 3, -2])[group]
    fitted = GPRegressor(model, categorical=["wood"]).fit(frame, y)
    assert list(fitted.feature_names_in_) == ["u", "v", "wood"]
    assert_allclose(fitted.predict(frame[group == 1].astype({"wood": "category"})), y[group == 1], atol=0.4)
    new = frame[:1].assign(wood=names[0] * 2)
    if model == "auto":
        is_text = isinstance(names[0], str)
        with pytest.warns(UserWarning, match="'wood' have a category that the training") if is_text else nullcontext():
            assert fitted.predict(new, return_std=True)[1] > 5 * fitted.predict(frame[:1], return_std=True)[1]
    else:
        with pytest.raises(ValueError, match="'wood': row 0 has .* which the training rows lack"):
            fitted.predict(new)


@pytest.mark.parametrize(
    ("trained", "asked"),
    [
        (["false", "true"], [False, True]),
        (pd.Categorical([False, True]), [0.0, 1.0]),
        ([" a", " b"], ["a", "b "]),
        (["01", "02"], [1, 2]),
        (pd.Categorical([0.1, 0.2]), np.float32([0.1, 0.2])),
    ],
)
def test_a_category_may_be_spelt_in_another_way(trained: Any, asked: Any) -> None:
    model = GPRegressor().fit(pd.DataFrame({"a": trained}), [1, 2])
    assert_array_equal(model.encode(pd.DataFrame({"a": asked})), [[0], [1]])


def test_numbers_left_as_text(rows: Any) -> None:
    x, y = rows
    frame = pd.DataFrame(x, columns=["a", "b"]).astype(str)
    assert_array_equal(GPRegressor("exact").fit(frame, y).encode(frame), x)
    frame.loc[3, "b"] = "?"
    with pytest.warns(FitWarning, match=r"column 'b' has 80 categories in 80 rows, such as .* and '\?'"):
        GPRegressor("exact", steps=0).fit(frame, y)


def test_a_bad_cell_is_named_by_its_column() -> None:
    frame = pd.DataFrame({"wood": ["oak", "ash", "elm"], "day": DATES})
    model = GPRegressor("exact").fit(frame, [1, 2, 3])
    for day, message in (None, "row 0 is missing"), ("20200101", "'20200101' is not a date"):
        with pytest.raises(ValueError, match=f"column 1 of X, 'day': {message}"):
            model.predict(frame.assign(day=day))
    with pytest.raises(ValueError, match="y has dates"):
        model.fit(frame, DATES)


def test_a_series_finds_its_dates_beside_a_category() -> None:
    day = np.arange(200)
    frame = pd.DataFrame({"open": np.where(day % 7 < 5, "yes", "no"), "day": pd.date_range("2024-01-01", periods=200)})
    y = np.sin(day / 10) + (day % 7 < 5) + 0.05 * np.random.default_rng(0).normal(size=200)
    assert GPRegressor("series").fit(frame[::2], y[::2]).score(frame[1::2], y[1::2]) > 0.98


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "wide"}, "model is 'wide'; give one of 'auto'"),
        ({"kernel": "rbf + mattern"}, "gpstack: .*mattern"),
        ({"kernel": 3}, "kernel is 3; give an expression"),
        ({"likelihood": "bernoulli"}, "use GPClassifier"),
        ({"model": "exact", "likelihood": "heteroscedastic"}, "cannot take the heteroscedastic"),
        ({"steps": 1.5}, "steps is 1.5; give a whole number"),
        ({"outputs": "joint"}, "outputs is 'joint'; give one of 'shared', 'separate', 'correlated'"),
        ({"depth": 0}, "depth is 0"),
        ({"effort": 0}, "effort is 0"),
        ({"categorical": ["colour"]}, "categorical has 'colour', which is no column"),
        ({"parameters": {"kernel.length": 1}}, "kernel.lengthscale"),
        ({"parameters": {"kernel.variance": Parameter(bounds=3)}}, "parameter 'kernel.variance'"),
        ({"random_state": -1}, "random_state is -1"),
        ({"n_jobs": 0}, "n_jobs is 0"),
    ],
    ids=str,
)
def test_a_bad_option_is_named(rows: Any, options: dict[str, Any], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        GPRegressor(**options).fit(*rows)


def test_bad_rows_are_named_and_lose_nothing(rows: Any) -> None:
    x, y = rows
    model = GPRegressor("exact").fit(x, y)
    before = model.predict(x)
    wide = np.column_stack([x, x])
    wide[3, 2] = np.inf
    for call, message in [
        (lambda: model.fit(wide, y), "gpstack: X has inf at row 3, column 2"),
        (lambda: model.fit(x, y[:-1]), "X has 80 rows, but y has 79"),
        (lambda: model.fit(x, 3), "y is 3"),
        (lambda: model.add(x, y * np.nan), "y has nan at row 0"),
        (lambda: model.remove(80), "80"),
        (lambda: model.predict_interval(x, level=95), "95"),
        (lambda: model.predict([["wet", 1]]), "column 0 of X, 'x1'.*wet"),
        (lambda: model.predict(np.zeros((1, 2), "datetime64[D]")), "dates or times"),
        (lambda: GPClassifier().fit(x[:3], ["a", None, "b"]), "no label at row 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert_array_equal(model.predict(x), before)


def test_too_large_a_fit_is_a_memory_error(rows: Any) -> None:
    set_memory_limit(1000)
    try:
        with pytest.raises(MemoryError, match="set_memory_limit"):
            GPRegressor("exact").fit(*rows)
    finally:
        set_memory_limit(0)
