"""Operations on bits, written as vector code for LLVM, above all the product of two packed rows.

With z = x - 1, each SNP adds 1 - z z' (0, 1 or 2) to a bit-sliced counter, whose overflow
alone needs a popcount: one for every four vectors, where the plain formula needs eight.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from skancestry._kernels._jit import intrinsic

# The 64-bit words in one vector.
_LANES = 4
# The words that one step of the loop consumes: four vectors.
WORDS_PER_STEP = 4 * _LANES


@intrinsic
def popcount(context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(context: Any, word: Any) -> Any:
    """The place of the lowest bit that is set."""
    return types.int64(types.uint64), lambda _, builder, __, args: builder.cttz(
        args[0], cgutils.false_bit
    )


@intrinsic
def bit_of_each_byte(context: Any, address: Any, mask: Any) -> Any:
    """A word whose bit k says whether byte k, of the 64 from ``address``, has the bit ``mask``."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), 64)
        values = builder.load(builder.inttoptr(args[0], vector.as_pointer()), align=1)
        one = builder.insert_element(vector(None), args[1], ir.IntType(32)(0))
        masks = builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), 64)(None))
        is_set = builder.icmp_unsigned("!=", builder.and_(values, masks), vector(None))
        return builder.bitcast(is_set, ir.IntType(64))

    return types.uint64(types.uint64, types.uint8), generate


@intrinsic
def row_product(context: Any, first: Any, second: Any, plane_words: Any, steps: Any) -> Any:
    """Σ z z' over ``steps * WORDS_PER_STEP`` words, from the addresses of two rows' plane 0."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        word = ir.IntType(64)
        vector = ir.VectorType(word, _LANES)
        count_bits = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector]), f"llvm.ctpop.v{_LANES}i64"
        )
        rows = [builder.inttoptr(address, word.as_pointer()) for address in args[:2]]
        ones, twos, fours, eights = (
            cgutils.alloca_once_value(builder, vector(None)) for _ in "1248"
        )

        def load(row: Any, offset: Any) -> Any:
            place = builder.bitcast(builder.gep(row, [offset]), vector.as_pointer())
            return builder.load(place, align=8)

        def add(digit: Any, equal: Any, value: Any) -> Any:
            """Add two bits, both ``value`` where ``equal`` and else 0 and 1; return the carry."""
            old = builder.load(digit)
            builder.store(builder.xor(old, builder.not_(equal)), digit)
            return builder.xor(old, builder.and_(equal, builder.xor(old, value)))

        def add_pair(digit: Any, left: Any, right: Any) -> Any:
            return add(digit, builder.not_(builder.xor(left, right)), left)

        with cgutils.for_range(builder, args[3]) as loop:
            carries = []
            for part in range(0, WORDS_PER_STEP, _LANES):
                offset = builder.add(builder.mul(loop.index, word(WORDS_PER_STEP)), word(part))
                both = builder.and_(*(load(row, offset) for row in rows))
                opposed = builder.xor(*(load(row, builder.add(offset, args[2])) for row in rows))
                carries.append(add(ones, both, opposed))
            carry = add_pair(fours, add_pair(twos, *carries[:2]), add_pair(twos, *carries[2:]))
            counted = builder.call(count_bits, [carry])
            builder.store(builder.add(builder.load(eights), counted), eights)

        sums = builder.load(eights)
        for digit in (fours, twos, ones):
            counted = builder.call(count_bits, [builder.load(digit)])
            sums = builder.add(builder.add(sums, sums), counted)
        product = builder.mul(args[3], word(64 * WORDS_PER_STEP))
        for lane in range(_LANES):
            product = builder.sub(product, builder.extract_element(sums, word(lane)))
        return product

    return types.int64(types.uint64, types.uint64, types.int64, types.int64), generate
