"""A numba type for `LANES` float32 values that stay in SIMD registers.

LLVM does not vectorise loops as short as the HMM's by itself. Its vector types are portable: it
splits them to fit whatever registers the processor has. `load`, `store` and arithmetic also take
float64, in half as many lanes.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import lower_builtin, models, register_jitable, register_model, type_callable

from skancestry._kernels._jit import intrinsic

LANES = 16
_IR_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_IR_WORDS = ir.VectorType(ir.IntType(32), LANES)
_BITS_OF_ROOT_HALF = 0x3F3504F3


class _VectorType(types.Type):
    def __init__(self, dtype: Any) -> None:
        super().__init__(name=f"LaneVector[{dtype}]")
        self.dtype = dtype


@register_model(_VectorType)
def _model(manager: Any, kind: _VectorType) -> Any:
    lane = manager.lookup(kind.dtype).get_value_type()
    return models.PrimitiveModel(
        manager, kind, ir.VectorType(lane, LANES * 32 // kind.dtype.bitwidth)
    )


_VECTOR = _VectorType(types.float32)


def _vector_of(array: Any) -> _VectorType:
    """Words of 32 bits pass as float32, so that they can be copied."""
    return _VECTOR if array.dtype.bitwidth == 32 else _VectorType(array.dtype)


@register_jitable
def aligned_empty(n_rows: int, width: int = LANES, dtype: Any = np.float32) -> np.ndarray:
    """Floats whose vectors do not straddle cache lines, which slows a store and its next load."""
    spare: np.ndarray = np.empty(n_rows * width + LANES, dtype)
    start = -(np.intp(spare.ctypes.data) // spare.itemsize) % LANES
    return spare[start : start + n_rows * width].reshape(n_rows, width)


@register_jitable
def aligned_zeros(n_rows: int, width: int = LANES, dtype: Any = np.float32) -> np.ndarray:
    """An `aligned_empty` array of zeros."""
    zeros = aligned_empty(n_rows, width, dtype)
    zeros.fill(0)
    return zeros


def _address(context: Any, builder: Any, signature: Any, args: Any, kind: Any = None) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    kind = kind or context.get_value_type(_vector_of(signature.args[0]))
    return builder.gep(builder.bitcast(data, kind.as_pointer()), [args[1]])


def _broadcast(builder: Any, value: Any, kind: Any) -> Any:
    one = builder.insert_element(kind(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(one, one, _IR_WORDS(None))


@intrinsic
def keep_loops_rolled(typing_context: Any) -> Any:
    """Stop LLVM unrolling the calling function's loops, which would run out of AVX2's registers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.function.attributes.add("optsize")

    return types.void(), generate


@intrinsic
def load(typing_context: Any, array: Any, row: Any) -> Any:
    """Row `row` of a C-contiguous array of floats, seen as having shape (-1, LANES)."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return _vector_of(array)(array, types.intp), generate


@intrinsic
def load_part(typing_context: Any, array: Any, start: Any, count: Any) -> Any:
    """Up to `count` values of a flattened float32 array from `start` on, and then zeros."""
    if array.layout != "C" or array.dtype != types.float32:
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        limit = _broadcast(builder, builder.trunc(args[2], _IR_WORDS.element), _IR_WORDS)
        arguments = (
            _address(context, builder, signature, args, _IR_VECTOR.element),
            _IR_WORDS.element(4),
            builder.icmp_signed("<", _IR_WORDS(list(range(LANES))), limit),
            _IR_VECTOR(None),
        )
        kind = ir.FunctionType(_IR_VECTOR, [each.type for each in arguments])
        function = get_or_insert_function(builder.module, kind, f"llvm.masked.load.v{LANES}f32")
        return builder.call(function, arguments)

    return _VECTOR(array, types.intp, types.intp), generate


@intrinsic
def load_bytes(typing_context: Any, array: Any, row: Any) -> Any:
    """As `load`, from an array of uint8."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args, ir.VectorType(ir.IntType(8), LANES))
        return builder.uitofp(builder.load(address, align=1), _IR_VECTOR)

    return _VECTOR(array, types.intp), generate


@intrinsic
def transpose(typing_context: Any, array: Any, row: Any) -> Any:
    """Transpose, in place, the square of `LANES` rows that starts at `row`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        first, half = _address(context, builder, signature, args), LANES // 2
        addresses = [builder.gep(first, [_IR_WORDS.element(row)]) for row in range(LANES)]
        rows = [builder.load(each, align=4) for each in addresses]
        zips = [
            _IR_WORDS([start + lane // 2 + lane % 2 * LANES for lane in range(LANES)])
            for start in (0, half)
        ]
        # Each round of zipping moves one bit of the row's number into the lane's.
        for _ in range(half.bit_length()):
            pairs = zip(rows[:half], rows[half:])
            rows = [builder.shuffle_vector(*pair, order) for pair in pairs for order in zips]
        for address, value in zip(addresses, rows):
            builder.store(value, address, align=4)

    return types.void(array, types.intp), generate


@intrinsic
def store(typing_context: Any, array: Any, row: Any, value: Any) -> Any:
    """Write the row that `load` reads."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.void(array, types.intp, _vector_of(array)), generate


@intrinsic
def splat(typing_context: Any, value: Any) -> Any:
    """The same number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _broadcast(builder, args[0], _IR_VECTOR)

    return _VECTOR(types.float32), generate


@intrinsic
def choose(typing_context: Any, bits: Any, where_set: Any, where_clear: Any) -> Any:
    """Take lane ``i`` from one vector or the other, by bit ``i`` of `bits`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mask = builder.bitcast(args[0], ir.VectorType(ir.IntType(1), LANES))
        return builder.select(mask, args[1], args[2])

    return _VECTOR(types.uint16, _VECTOR, _VECTOR), generate


@intrinsic
def choose_bit(
    typing_context: Any, words: Any, row: Any, mask: Any, where_set: Any, where_clear: Any
) -> Any:
    """Take each lane from one vector or the other, by one bit of its word in a row of uint32."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        loaded = builder.load(_address(context, builder, signature, args, _IR_WORDS), align=4)
        bits = builder.and_(loaded, _broadcast(builder, args[2], _IR_WORDS))
        return builder.select(builder.icmp_unsigned("==", bits, _IR_WORDS(None)), args[4], args[3])

    return _VECTOR(words, types.intp, types.uint32, _VECTOR, _VECTOR), generate


@intrinsic
def where_less(typing_context: Any, left: Any, right: Any, if_less: Any, otherwise: Any) -> Any:
    """``np.where(left < right, if_less, otherwise)``."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", args[0], args[1]), args[2], args[3])

    return _VECTOR(_VECTOR, _VECTOR, _VECTOR, _VECTOR), generate


@intrinsic
def at_least(typing_context: Any, vector: Any, least: Any) -> Any:
    """The greater of two vectors' values, lane by lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", args[0], args[1]), args[0], args[1])

    return _VECTOR(_VECTOR, _VECTOR), generate


@intrinsic
def lane_log(typing_context: Any, vector: Any) -> Any:
    """The natural logarithm of positive numbers, to float32's precision. libm's is scalar."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def words(value: int) -> Any:
            return _IR_WORDS([value] * LANES)

        def floats(value: float) -> Any:
            return _IR_VECTOR([value] * LANES)

        # x = 2**e m with m between 0.71 and 1.41, and log m = 2 atanh((m - 1) / (m + 1)).
        bits = builder.bitcast(args[0], _IR_WORDS)
        exponent = builder.ashr(builder.sub(bits, words(_BITS_OF_ROOT_HALF)), words(23))
        m = builder.bitcast(builder.sub(bits, builder.shl(exponent, words(23))), _IR_VECTOR)
        z = builder.fdiv(builder.fsub(m, floats(1)), builder.fadd(m, floats(1)))
        square, series = builder.fmul(z, z), floats(2 / 7)
        for order in (5, 3, 1):
            series = builder.fadd(builder.fmul(series, square), floats(2 / order))
        powers = builder.fmul(builder.sitofp(exponent, _IR_VECTOR), floats(math.log(2)))
        return builder.fadd(powers, builder.fmul(z, series))

    return _VECTOR(_VECTOR), generate


@intrinsic
def lane_exp(typing_context: Any, vector: Any) -> Any:
    """The exponential of numbers between -87 and 0, to about float32's precision."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def floats(value: float) -> Any:
            return _IR_VECTOR([value] * LANES)

        # exp(x) = 2**n exp(r), where n is the integer nearest to x / log 2.
        scaled = builder.fmul(args[0], floats(1 / math.log(2)))
        n = builder.fptosi(builder.fsub(scaled, floats(0.5)), _IR_WORDS)
        whole = builder.fmul(builder.sitofp(n, _IR_VECTOR), floats(math.log(2)))
        rest, series = builder.fsub(args[0], whole), floats(1 / 120)
        for order in range(4, -1, -1):
            product = builder.fmul(series, rest, flags=("contract",))
            series = builder.fadd(product, floats(1 / math.factorial(order)), flags=("contract",))
        shifted = builder.shl(n, _IR_WORDS([23] * LANES))
        return builder.bitcast(builder.add(builder.bitcast(series, _IR_WORDS), shifted), _IR_VECTOR)

    return _VECTOR(_VECTOR), generate


@intrinsic
def swap_neighbours(typing_context: Any, vector: Any) -> Any:
    """Exchange lanes 0 and 1, 2 and 3, and so on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        order = ir.VectorType(ir.IntType(32), LANES)([lane ^ 1 for lane in range(LANES)])
        return builder.shuffle_vector(args[0], args[0], order)

    return _VECTOR(_VECTOR), generate


@intrinsic
def lane_sum(typing_context: Any, vector: Any) -> Any:
    """The sum over lanes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, width = args[0], LANES
        while width > 1:
            width //= 2
            indices = ir.VectorType(ir.IntType(32), width)
            low, high = (indices(list(range(start, start + width))) for start in (0, width))
            value = builder.fadd(*(builder.shuffle_vector(value, value, i) for i in (low, high)))
        return builder.extract_element(value, ir.IntType(32)(0))

    return types.float32(_VECTOR), generate


def _define(operation: Any, instruction: str) -> None:
    @type_callable(operation)
    def result_type(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, _VectorType) and left == right else None

    @lower_builtin(operation, _VectorType, _VectorType)
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args, flags=("contract",))


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
