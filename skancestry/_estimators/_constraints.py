"""Parameter constraints that many estimators share."""

from numbers import Integral, Real

import numpy as np

from skancestry._estimators._sklearn import Interval, StrOptions

AUTO = StrOptions({"auto"})
COUNT = Interval(Integral, 1, None, closed="left")
NON_NEGATIVE = Interval(Real, 0, None, closed="left")
POSITIVE = Interval(Real, 0, None, closed="neither")
COUNT_OR_ZERO = Interval(Integral, 0, None, closed="left")
FRACTION = Interval(Real, 0, 1, closed="both")
RANDOM_STATE = ["random_state", np.random.Generator]
