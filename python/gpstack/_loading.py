"""An estimator from a model file, whoever saved it."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from . import _column_text, _core
from ._cells import Kind, name_of
from ._classifier import GPClassifier
from ._column_text import Layout
from ._columns import Column, Columns
from ._estimator import STATE_KEY, File
from ._latent import LatentGP
from ._parameter import Parameter
from ._regressor import GPRegressor
from ._supervised import target_names


def _layout(model: _core.Model, automatic: bool, text: str | None) -> Layout:
    """A file that C++ saved without names has numbers in its columns, and the classes 0, 1 and so on."""
    classes = {"bernoulli": 2, "softmax": model.outputs // model.targets}.get(model.likelihood, 0)
    width = model.targets if model.kind == "latent" else model.inputs
    names = [] if model.kind == "latent" else target_names(None, model.targets)
    if text is None:
        targets = (
            Column(name, Kind.CATEGORY if classes else Kind.NUMBER, tuple(map(str, range(classes)))) for name in names
        )
        return Layout(Columns.by_position(width, automatic), tuple(targets), named=False)
    layout = _column_text.from_text(text)
    if layout.columns.width != width or [len(target.categories) for target in layout.targets] != [classes] * len(names):
        raise ValueError("the columns that the model file names do not suit its model; fit and save again")
    return layout


def _labels(names: tuple[str, ...]) -> list[Any]:
    """Classes whose names are all numbers were numbers."""
    for number in int, float:
        try:
            if all(name_of(number(name)) == name for name in names):
                return [number(name) for name in names]
        except ValueError:
            continue
    return list(names)


def _state(text: str) -> tuple[dict[str, Any], list[Any]]:
    """Returns the options and the classes that an estimator saved."""
    try:
        state = json.loads(text)
        options = dict(state["options"])
        for name, given in (options.get("parameters") or {}).items():
            if isinstance(given, dict):
                rules: dict[str, Any] = {
                    rule: tuple(given[rule]) for rule in ("bounds", "prior") if given[rule] is not None
                }
                options["parameters"][name] = Parameter(**given | rules)
        return options, list(state.get("classes") or [])
    except (ValueError, TypeError, KeyError, AttributeError):
        raise ValueError("the description of the estimator in the model file is damaged; fit and save again") from None


def load(file: File) -> GPRegressor | GPClassifier | LatentGP:
    """Opens a model file that Python, C++ or fit_csv saved, from a path or a binary file.

    A file holds no code, unlike a pickle. One that is damaged or holds no model is a ValueError.
    """
    content = Path(file).read_bytes() if isinstance(file, str | os.PathLike) else file.read()
    model, kernels, mean, precision, automatic, metadata = _core.load(content)
    kind, likelihood = model.kind, model.likelihood
    if model.inputs == 0:
        raise ValueError("the model in the file has no data; fit it and save again")
    layout = _layout(model, automatic, metadata.get(_column_text.KEY))
    classifies = likelihood in ("bernoulli", "softmax")
    estimator = LatentGP() if kind == "latent" else GPClassifier() if classifies else GPRegressor()

    # The options are those that would fit such a model again.
    options: dict[str, Any] = {"model": "auto"}
    if not automatic:
        options = {"model": kind, "kernel": kernels[0], "mean": mean, "likelihood": likelihood}
        options["depth"] = len(kernels) if kind in ("deep", "latent") else None
        options["precision"] = precision if precision == "float" else None
        options["n_components"] = model.inputs
    options, classes = _state(metadata[STATE_KEY]) if STATE_KEY in metadata else (options, [])
    estimator.set_params(**{name: options[name] for name in estimator.get_params() if name in options})

    estimator._adopt(model, layout.columns, layout.named, layout.targets)
    if isinstance(estimator, GPClassifier):
        names = layout.targets[0].categories
        estimator.classes_ = np.array(classes if len(classes) == len(names) else _labels(names))
    return estimator
