"""Import scikit-learn without ``scipy.stats``, which would take as long again.

scikit-learn's base modules import ``scipy.stats`` for a few functions that no command calls.
"""

import sys
from importlib import import_module
from types import ModuleType

_DEFERRED = "scipy.stats"


def import_scikit_learn() -> None:
    """Give scikit-learn a stand-in for ``scipy.stats``, which imports the real one on first use.

    The stand-in is in ``sys.modules`` during this call only, so later imports get the real module.
    """
    if _DEFERRED in sys.modules:
        return
    stand_in = ModuleType(_DEFERRED)

    def withdraw() -> None:
        if sys.modules.get(_DEFERRED) is stand_in:
            del sys.modules[_DEFERRED]

    def real_attribute(name: str) -> object:
        withdraw()
        return getattr(import_module(_DEFERRED), name)

    vars(stand_in)["__getattr__"] = real_attribute
    sys.modules[_DEFERRED] = stand_in
    try:
        import_module("sklearn.pipeline")
    finally:
        withdraw()
