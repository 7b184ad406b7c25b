"""A fitted model as JSON and arrays, and back. Only this package's own classes are built."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

import skancestry
from skancestry._kernels import RECORDS

# Arrays of these dtype kinds are stored as .npy files, and the others through JSON.
_NUMERIC_KINDS = "biuf"


@dataclass
class Node:
    """A record's class name and fields, or an estimator's with its fitted attributes."""

    tag: str
    fields: dict[str, Any]
    parameters: dict[str, Any] | None = None


def estimator_class(name: str) -> type | None:
    """The class that a model file may mean by this name."""
    if name == "Pipeline":
        return Pipeline
    home = skancestry if name in skancestry._HOMES else skancestry.feature_selection
    found = getattr(home, name) if name in home.__all__ else None
    return found if isinstance(found, type) and issubclass(found, BaseEstimator) else None


class Encoder:
    """Turns a model into JSON values, and collects its numeric ``arrays``, each once."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self._places: dict[int, int] = {}

    def encode(self, value: Any, where: str) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list | range):
            return [self.encode(item, where) for item in value]
        if isinstance(value, tuple):
            return {"tuple": self.encode(list(value), where)}
        if isinstance(value, dict):
            return {"dict": [self.encode([key, item], where) for key, item in value.items()]}
        if isinstance(value, np.ndarray | pd.Series | pd.Index):
            return self._array(np.asarray(value), where)
        if isinstance(value, pd.DataFrame):
            return self._table(value, where)
        return self._object(value, where)

    def _object(self, value: Any, where: str) -> Any:
        cls: Any = type(value)
        name = cls.__name__
        if RECORDS.get(name) is cls:
            state = {field.name: getattr(value, field.name) for field in fields(value)}
            return {"record": name, "fields": self._named(state, where)}
        if estimator_class(name) is cls:
            parameters = value.get_params(deep=False)
            others = {*parameters, "_sklearn_version", *getattr(value, "_unsaved", ())}
            fitted = {key: item for key, item in value.__getstate__().items() if key not in others}
            return {
                "estimator": name,
                "parameters": self._named(parameters, name),
                "fitted": self._named(fitted, name),
            }
        raise ValueError(
            f"Cannot save {where}, which is a {name}. A model file holds only skancestry's own "
            "estimators and plain data: use those, an integer for random_state, and None for "
            "a function."
        )

    def _named(self, values: dict[str, Any], owner: str) -> dict[str, Any]:
        return {key: self.encode(item, f"{owner}.{key}") for key, item in values.items()}

    def _array(self, array: np.ndarray, where: str) -> Any:
        if array.dtype.kind not in _NUMERIC_KINDS:
            codes, distinct = pd.factorize(array.ravel(), use_na_sentinel=False)
            if array.dtype.kind == "O":  # factorize turns None into NaN.
                distinct = array.ravel()[np.unique(codes, return_index=True)[1]]
            return {
                "objects": self.encode(distinct.tolist(), where),
                "codes": self._array(codes.astype(np.int32).reshape(array.shape), where),
            }
        if id(array) not in self._places:
            self._places[id(array)] = len(self.arrays)
            self.arrays.append(array)
        return {"array": self._places[id(array)]}

    def _table(self, table: pd.DataFrame, where: str) -> Any:
        is_plain = table.index.equals(pd.RangeIndex(len(table)))
        return {
            "table": self.encode(dict(table.items()), where),
            "index": None if is_plain else self.encode(table.index, where),
            "index_name": self.encode(table.index.name, where),
        }


def decode(value: Any, array_at: Callable[[int], np.ndarray]) -> Any:
    """The inverse of `Encoder.encode`, with a `Node` for each record and estimator."""

    def inner(item: Any) -> Any:
        return decode(item, array_at)

    def named(values: dict[str, Any]) -> dict[str, Any]:
        return {key: inner(item) for key, item in values.items()}

    match value:
        case list():
            return [inner(item) for item in value]
        case {"tuple": list(items)}:
            return tuple(inner(items))
        case {"dict": list(pairs)}:
            return dict(inner(pairs))
        case {"array": int(place)}:
            return array_at(place)
        case {"objects": list(distinct), "codes": codes}:
            return np.fromiter(inner(distinct), object, len(distinct))[inner(codes)]
        case {"table": columns, "index": index, "index_name": name}:
            return pd.DataFrame(inner(columns), index=inner(index)).rename_axis(inner(name))
        case {"record": str(name), "fields": dict(state)}:
            return Node(name, named(state))
        case {"estimator": str(name), "parameters": dict(given), "fitted": dict(fitted)}:
            # Importing the estimator registers the records inside it.
            estimator_class(name)
            return Node(name, named(fitted), named(given))
        case dict():
            raise ValueError(f"it holds something unknown, {str(value)[:60]}")
    return value


def map_nodes(function: Callable[[Node], Any], value: Any) -> Any:
    """Replace every node by `function` of it, children first."""
    inner = partial(map_nodes, function)
    match value:
        case Node():
            return function(Node(value.tag, inner(value.fields), inner(value.parameters)))
        case list() | tuple():
            return type(value)(map(inner, value))
        case dict():
            return {key: inner(item) for key, item in value.items()}
    return value


def build(node: Node) -> Any:
    """The record or the estimator that a node of the current format version stands for."""
    if node.parameters is None and node.tag in RECORDS:
        return RECORDS[node.tag](**node.fields)
    if node.parameters is None or not (cls := estimator_class(node.tag)):
        raise ValueError(f"it holds something unknown, {node.tag[:60]}")
    if shadowing := [key for key in node.fields if _would_shadow(cls, key)]:
        raise ValueError(f"it would replace {node.tag}.{shadowing[0]}")
    model = cls(**node.parameters)
    vars(model).update(node.fields)
    return model


def _would_shadow(cls: type, name: str) -> bool:
    """Whether a stored value would hide a part of the class. A cached property expects one."""
    return hasattr(cls, name) and not isinstance(getattr(cls, name), cached_property)
