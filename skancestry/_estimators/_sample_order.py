"""Put what pandas labels by sample into the order of X's rows."""

from typing import Any

import pandas as pd
from pandas.api.types import is_integer_dtype

from skancestry._genotypes import Genotypes
from skancestry._wording import some_of


def in_order_of(X: Any, values: Any, name: str) -> Any:
    """Reorder a Series or frame whose index holds X's sample IDs. Anything else is unchanged.

    Row numbers do not count as IDs, so it raises where such an index disagrees with the order.
    """
    if not isinstance(values, pd.Series | pd.DataFrame):
        return values
    if isinstance(X, Genotypes):
        ids = pd.Index(X.samples, dtype=object)
        given = values.index.to_flat_index().map(str)
        # The default IDs are the row numbers, and they stay with a selection of the rows.
        if _is_row_numbers(values.index) or ids.equals(pd.RangeIndex(len(ids)).map(str)):
            return values
    elif isinstance(X, pd.DataFrame):
        ids, given = X.index.to_flat_index(), values.index.to_flat_index()
    else:
        return values
    if len(ids) == len(given) and (ids.to_numpy(object) == given.to_numpy(object)).all():
        return values
    is_listed = ids.isin(given)
    is_numbered = is_integer_dtype(values.index)
    if not is_listed.any() or (is_numbered and not is_listed.all()):
        return values
    if not is_listed.all():
        problem = f"lacks some of X's samples ({some_of([repr(i) for i in ids[~is_listed]])})"
    elif given.has_duplicates:
        problem = "has X's samples in another order, and some of them twice"
    elif _is_row_numbers(ids) or _is_row_numbers(given):
        if len(ids) != len(given):
            return values
        problem = "has X's row numbers in another order"
    else:
        return values.iloc[given.get_indexer(ids)]
    raise ValueError(
        f"The index of {name} {problem}. Put it in the order of X, as {name}.loc[ids] does, or "
        f"pass {name}.to_numpy() if its rows are already in that order."
    )


def _is_row_numbers(index: pd.Index) -> bool:
    return is_integer_dtype(index) and index.equals(pd.RangeIndex(len(index)))
