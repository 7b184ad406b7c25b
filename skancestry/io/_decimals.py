"""Parse long rows of numbers. pandas and numpy take ten times as long over a Beagle file."""

import numpy as np

from skancestry._kernels import jit

# The bytes of the characters in a number.
_ZERO = ord("0")
_POINT = ord(".")
_MINUS = ord("-")
_PLUS = ord("+")
_E = ord("e")
# Whether each byte separates two fields.
_IS_SEPARATOR = np.isin(np.arange(256), list(b'\t\r ,;"'))
# A larger number does not fit the output, and is refused.
_LARGEST = np.finfo(np.float32).max
# The value of each decimal place.
_TENTHS = 10.0 ** -np.arange(32)


@jit
def parse_decimals(text: np.ndarray, out: np.ndarray) -> int:
    """Write the unsigned numbers in the bytes ``text`` to ``out``, as far as it has room.

    Returns how many there are, or minus the ordinal of the first field that is not a number.
    """
    at, count, end = 0, 0, len(text)
    while at < end:
        if _IS_SEPARATOR[text[at]]:
            at += 1
            continue
        start, point, value = at, -1, 0.0
        while at < end:
            if _ZERO <= text[at] <= _ZERO + 9:
                value = 10 * value + (text[at] - _ZERO)
            elif text[at] == _POINT and point < 0:
                point = at
            else:
                break
            at += 1
        is_number = at - start > (point >= 0)
        decimals = at - 1 - point if point >= 0 else 0
        if at + 1 < end and text[at] | 32 == _E:
            sign = -1 if text[at + 1] == _MINUS else 1
            at += 2 if text[at + 1] == _MINUS or text[at + 1] == _PLUS else 1
            start, exponent = at, 0
            while at < end and _ZERO <= text[at] <= _ZERO + 9 and exponent < 1000:
                exponent = 10 * exponent + (text[at] - _ZERO)
                at += 1
            is_number &= at > start
            decimals -= sign * exponent
        value *= _TENTHS[decimals] if 0 <= decimals < len(_TENTHS) else 0.1 ** float(decimals)
        count += 1
        if not (is_number and value < _LARGEST and (at == end or _IS_SEPARATOR[text[at]])):
            return -count
        if count <= len(out):
            out[count - 1] = value
    return count
