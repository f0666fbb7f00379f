"""Sixteen-lane vectors and bit tricks, as portable LLVM IR.

LLVM maps them to AVX-512, AVX2, NEON or plain code. None lets it reorder or fuse floating-point
operations, so every machine computes the same bits.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.registry import cpu_target
from numba.core.typing import signature
from numba.extending import intrinsic, models, register_model

from plait.native.lowering import PLAIN_TYPES, define, element_at, tagged
from plait.native.memory import Bytes, Floats, Int32s, Ptr

LANES = 16
EVERY_LANE = 2**LANES - 1
MAX_PACKED_WIDTH = 25  # a packed value, at any bit offset, then lies within four bytes
EVEN, ODD = (list(range(first, 2 * LANES, 2)) for first in (0, 1))

I1, I8, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 32, 64))
BYTES, SHORTS = ir.VectorType(I8, 4 * LANES), ir.VectorType(ir.IntType(16), 2 * LANES)
SCALARS = {types.int32: I32, types.float32: ir.FloatType(), types.float64: ir.DoubleType()}


class Vec:
    """Lanes of int32, float32 or float64. A scalar on the right of an operator fills every lane.

    A comparison gives an integer whose bit i is the answer for lane i.
    """

    if TYPE_CHECKING:

        def __add__(self, other: Vec | float) -> Vec: ...
        def __sub__(self, other: Vec | float) -> Vec: ...
        def __mul__(self, other: Vec | float) -> Vec: ...
        def __truediv__(self, other: Vec | float) -> Vec: ...
        def __and__(self, other: Vec | int) -> Vec: ...
        def __xor__(self, other: Vec | int) -> Vec: ...
        def __rshift__(self, other: int) -> Vec: ...
        def __lt__(self, other: Vec | float) -> int: ...
        def __ge__(self, other: Vec | float) -> int: ...


Number = TypeVar("Number", int, float, Vec)
Real = TypeVar("Real", float, Vec)
Word = TypeVar("Word", int, Vec)


class VecType(types.Type):
    def __init__(self, element: Any) -> None:
        super().__init__(f"Vec[{element}]")
        self.element = element


@register_model(VecType)
class _VecModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VecType) -> None:
        super().__init__(manager, kind, ir.VectorType(SCALARS[kind.element], LANES))


INTS, FLOATS, DOUBLES = (VecType(element) for element in SCALARS)
IntVec = Annotated[Vec, INTS]
PLAIN_TYPES[Vec], PLAIN_TYPES[IntVec] = DOUBLES, INTS  # in a signature


def _has(feature: str) -> bool:
    return f"+{feature}" in cpu_target.target_context.codegen().magic_tuple()[2].split(",")


WIDE_PRODUCTS = _has("avx512vnni")  # see `add_products`


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(I32, len(lanes))(lanes))


def _splat(builder: Any, scalar: Any) -> Any:
    vector = builder.insert_element(ir.VectorType(scalar.type, LANES)(ir.Undefined), scalar, I32(0))
    return _shuffle(builder, vector, vector, [0] * LANES)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _define_operator(functions: list[Any], on_ints: str, on_floats: str = "", comparison: str = "") -> None:
    def result(left: VecType, right: Any) -> Any:
        operand = left if isinstance(right, VecType) else left.element
        return signature(types.int64 if comparison else left, left, operand)

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        right = args[1] if isinstance(sig.args[1], VecType) else _splat(builder, args[1])
        operation = getattr(builder, on_ints if sig.args[0] == INTS else on_floats)
        if not comparison:
            return operation(args[0], right)
        return builder.zext(builder.bitcast(operation(comparison, args[0], right), ir.IntType(LANES)), I64)

    for function in functions:
        define(function, VecType, result, 2)(emit)


_define_operator([operator.add, operator.iadd], "add", "fadd")
_define_operator([operator.sub], "sub", "fsub")
_define_operator([operator.mul], "mul", "fmul")
_define_operator([operator.truediv], "sdiv", "fdiv")
_define_operator([operator.and_], "and_")
_define_operator([operator.xor], "xor")
_define_operator([operator.rshift], "ashr")
_define_operator([operator.lt], "icmp_signed", "fcmp_ordered", "<")
_define_operator([operator.ge], "icmp_signed", "fcmp_ordered", ">=")


def _instruction(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(builder, types, *values)` into an intrinsic. Integer arguments arrive as int64."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def typed(*given: Any) -> Any:
            kinds = [types.int64 if isinstance(kind, types.Integer) else kind for kind in given]
            return result(*kinds)(*kinds), lambda _, builder, sig, args: emit(builder, sig.args, *args)

        by_arity = {
            1: lambda _, a: typed(a),
            2: lambda _, a, b: typed(a, b),
            3: lambda _, a, b, c: typed(a, b, c),
        }
        return intrinsic(by_arity[emit.__code__.co_argcount - 2])

    return decorate


def _lanes_at(builder: Any, pointer: Any, base: Any, index: Any) -> Any:
    element = SCALARS.get(pointer.element) or ir.IntType(pointer.element.bitwidth)
    place = element_at(builder, pointer, base, index)
    return builder.bitcast(place, ir.VectorType(element, LANES).as_pointer())


@_instruction(lambda pointer, _: VecType(pointer.element) if pointer.element in SCALARS else INTS)
def _load(builder: Any, kinds: Any, base: Any, index: Any) -> Any:
    element = kinds[0].element
    lanes = tagged(builder, builder.load(_lanes_at(builder, kinds[0], base, index), align=1), element)
    if element in SCALARS:
        return lanes
    return (builder.sext if element.signed else builder.zext)(lanes, ir.VectorType(I32, LANES))


@_instruction(lambda *_: types.none)
def _store(builder: Any, kinds: Any, base: Any, index: Any, lanes: Any) -> Any:
    tagged(builder, builder.store(lanes, _lanes_at(builder, kinds[0], base, index), align=1), kinds[0].element)
    return cgutils.voidptr_t(None)


def _converter(target: VecType) -> Any:
    def convert(builder: Any, kinds: Any, value: Any) -> Any:
        lanes = value if isinstance(kinds[0], VecType) else _splat(builder, value)
        kind = ir.VectorType(SCALARS[target.element], LANES)
        if target == INTS:
            return builder.trunc(lanes, kind)
        if isinstance(lanes.type.element, ir.IntType):
            return builder.sitofp(lanes, kind)
        return (builder.fpext if target == DOUBLES else builder.fptrunc)(lanes, kind)

    return _instruction(lambda _: target)(convert)


@_instruction(lambda lanes: types.int64 if lanes == INTS else types.float64)
def _total(builder: Any, kinds: Any, lanes: Any) -> Any:
    add = builder.add if kinds[0] == INTS else builder.fadd
    for half in (8, 4, 2, 1):
        low, high = (_shuffle(builder, lanes, lanes, list(range(at, at + half))) for at in (0, half))
        lanes = add(low, high)
    value = builder.extract_element(lanes, I32(0))
    return builder.sext(value, I64) if kinds[0] == INTS else builder.fpext(value, ir.DoubleType())


@_instruction(lambda *_: types.int64)
def _bits_at(builder: Any, kinds: Any, bits: Any, indexes: Any, mask: Any) -> Any:
    kind, first, flags = indexes.type, builder.bitcast(bits, I32.as_pointer()), ir.VectorType(I1, LANES)
    # The other lanes read the first word, as a gather with a mask would branch on each lane where it is emulated.
    indexes = builder.select(builder.bitcast(builder.trunc(mask, ir.IntType(LANES)), flags), indexes, kind(None))
    places = builder.gep(first, [builder.ashr(indexes, kind([5] * LANES))], source_etype=I32)
    places.type = ir.VectorType(first.type, LANES)  # which llvmlite does not work out
    words = _call(builder, "llvm.masked.gather.v16i32.v16p0", kind, places, I32(4), flags([1] * LANES), kind(None))
    found = builder.trunc(builder.lshr(words, builder.and_(indexes, kind([31] * LANES))), flags)
    return builder.and_(builder.zext(builder.bitcast(found, ir.IntType(LANES)), I64), mask)


@_instruction(lambda _: INTS)
def _lane_numbers(builder: Any, kinds: Any, first: Any) -> Any:
    return builder.add(_splat(builder, builder.trunc(first, I32)), ir.VectorType(I32, LANES)(list(range(LANES))))


@_instruction(lambda _: INTS)
def _totals(builder: Any, kinds: Any, table: Any) -> Any:
    places = (_lanes_at(builder, kinds[0], table, I64(row * LANES)) for row in range(LANES))
    rows = [tagged(builder, builder.load(place, align=1), types.int32) for place in places]
    while len(rows) > 1:
        pairs = zip(rows[::2], rows[1::2], strict=True)
        rows = [builder.add(*(_shuffle(builder, *pair, own) for own in (EVEN, ODD))) for pair in pairs]
    return rows[0]


@_instruction(lambda *_: FLOATS)
def _gather(builder: Any, kinds: Any, base: Any, indexes: Any) -> Any:
    def read(kind: Any, start: Any, index: Any) -> Any:
        place = builder.bitcast(element_at(builder, kind, start, index), SCALARS[kind.element].as_pointer())
        return tagged(builder, builder.load(place), kind.element)

    lanes = ir.VectorType(ir.FloatType(), LANES)(ir.Undefined)
    for lane in range(LANES):
        index = builder.sext(read(kinds[1], indexes, I64(lane)), I64)
        lanes = builder.insert_element(lanes, read(kinds[0], base, index), I32(lane))
    return lanes


@_instruction(lambda _: types.int64)
def _greatest(builder: Any, kinds: Any, lanes: Any) -> Any:
    return builder.sext(_call(builder, "llvm.vector.reduce.smax.v16i32", I32, lanes), I64)


@_instruction(lambda _: INTS)
def _running_sum(builder: Any, kinds: Any, lanes: Any) -> Any:
    for step in (1, 2, 4, 8):
        earlier = _shuffle(builder, lanes.type(None), lanes, list(range(LANES - step, 2 * LANES - step)))
        lanes = builder.add(lanes, earlier)
    return lanes


@_instruction(lambda lanes: lanes)
def _last_lane(builder: Any, kinds: Any, lanes: Any) -> Any:
    return _shuffle(builder, lanes, lanes, [LANES - 1] * LANES)


@_instruction(lambda *_: INTS)
def _unpack_lanes(builder: Any, kinds: Any, data: Any, width: Any) -> Any:
    # A case for each width makes every shuffle a constant, which any vector unit can do.
    ints, done = ir.VectorType(I32, LANES), builder.append_basic_block()
    raw = builder.load(builder.bitcast(data, BYTES.as_pointer()), align=1)
    cases, results = builder.switch(width, done), [(ints(None), builder.block)]
    for bits in range(1, MAX_PACKED_WIDTH + 1):
        builder.position_at_end(builder.append_basic_block())
        cases.add_case(bits, builder.block)
        starts = [lane * bits for lane in range(LANES)]
        words = _shuffle(builder, raw, raw, [start // 8 + byte for start in starts for byte in range(4)])
        shifted = builder.lshr(builder.bitcast(words, ints), ints([start % 8 for start in starts]))
        results.append((builder.and_(shifted, ints([2**bits - 1] * LANES)), builder.block))
        builder.branch(done)
    builder.position_at_end(done)
    lanes = builder.phi(ints)
    for result, block in results:
        lanes.add_incoming(result, block)
    return lanes


@_instruction(lambda *_: types.none)
def _store_positions(builder: Any, kinds: Any, out: Any, packed: Any, base: Any) -> Any:
    eight, bases = ir.VectorType(I32, 8), _splat(builder, builder.trunc(base, I32))
    positions = builder.zext(builder.bitcast(packed, ir.VectorType(I8, 8)), eight)
    positions = builder.add(positions, _shuffle(builder, bases, bases, [0] * 8))
    tagged(builder, builder.store(positions, builder.bitcast(out, eight.as_pointer()), align=1), types.int32)
    return cgutils.voidptr_t(None)


def _in_halves(builder: Any, name: str, element: Any, *operands: Any) -> Any:
    """Apply one of AVX2's instructions on bytes to each half of the vectors."""
    half, whole = ir.VectorType(element, 256 // element.width), [builder.bitcast(own, BYTES) for own in operands]
    low, high = (
        _call(builder, name, half, *(_shuffle(builder, own, own, list(range(at, at + 32))) for own in whole))
        for at in (0, 32)
    )
    return _shuffle(builder, low, high, list(range(2 * half.count)))


def _in_pairs(builder: Any, unsigned: Any, signed: Any) -> Any:
    """The products of bytes, added two by two into 16 bits."""
    if _has("avx2"):
        return _in_halves(builder, "llvm.x86.avx2.pmadd.ub.sw", SHORTS.element, unsigned, signed)
    first, second, eight = builder.bitcast(unsigned, SHORTS), builder.bitcast(signed, SHORTS), SHORTS(8)
    low = builder.mul(builder.and_(first, SHORTS(255)), builder.ashr(builder.shl(second, eight), eight))
    return builder.add(low, builder.mul(builder.lshr(first, eight), builder.ashr(second, eight)))


def _join_halves(builder: Any, lanes: Any) -> Any:
    wide = builder.sext(builder.bitcast(lanes, SHORTS), ir.VectorType(I32, 2 * LANES))
    return builder.add(*(_shuffle(builder, wide, wide, own) for own in (EVEN, ODD)))


@_instruction(lambda *_: INTS)
def _add_products(builder: Any, kinds: Any, running: Any, unsigned: Any, signed: Any) -> Any:
    if WIDE_PRODUCTS:  # LLVM does not find this instruction by itself
        return _call(builder, "llvm.x86.avx512.vpdpbusd.512", running.type, running, unsigned, signed)
    halves = builder.add(builder.bitcast(running, SHORTS), _in_pairs(builder, unsigned, signed))
    return builder.bitcast(halves, running.type)


@_instruction(lambda _: INTS)
def _settle(builder: Any, kinds: Any, running: Any) -> Any:
    return running if WIDE_PRODUCTS else _join_halves(builder, running)


@_instruction(lambda *_: INTS)
def _count_shared(builder: Any, kinds: Any, bits: Any, planes: Any) -> Any:
    words = bits.type
    rows = [builder.load(_lanes_at(builder, kinds[1], planes, I64(row * LANES)), align=1) for row in range(4)]
    weighted = [(tagged(builder, row, types.int32), weight) for row, weight in zip(rows, (1, 2, 4, -8), strict=True)]
    if _has("avx512vpopcntdq") or not _has("avx2"):
        counts = [(_call(builder, "llvm.ctpop.v16i32", words, builder.and_(bits, row)), by) for row, by in weighted]
        return reduce(builder.add, (builder.mul(count, words(weight)) for count, weight in counts))
    # LLVM would look up nibbles too, but it would split and total the bytes once for each plane.
    parts = []
    for shift in (0, 4):
        nibbles = builder.and_(builder.lshr(bits, words(shift)), words(0x0F0F0F0F))
        for row, weight in weighted:
            table = BYTES([weight * (at % 16).bit_count() for at in range(4 * LANES)])
            # In narrower lanes, or LLVM would merge the two shifts into one that cannot leave the caller's loop.
            shifted = builder.bitcast(builder.lshr(builder.bitcast(row, SHORTS), SHORTS(shift)), words)
            parts.append(_in_halves(builder, "llvm.x86.avx2.pshuf.b", I8, table, builder.and_(nibbles, shifted)))
    return _join_halves(builder, _in_pairs(builder, BYTES(1), reduce(builder.add, parts)))


def _compressed(builder: Any, part: Any, bits: Any) -> Any:
    kind, size = part.type, bits.type.width
    name = f"llvm.experimental.vector.compress.v{size}{kind.element.intrinsic_name}"
    return _call(builder, name, kind, part, builder.bitcast(bits, ir.VectorType(I1, size)), kind(ir.Undefined))


def _permuted(builder: Any, part: Any, bits: Any) -> Any:
    """The same for eight words, by a table: without AVX-512, LLVM would move each lane through memory."""
    size, words = bits.type.width, ir.VectorType(I32, 8)
    if (table := builder.module.globals.get(name := f"orders_of_{size}")) is None:
        orders = (sorted(range(8), key=lambda word: not mask >> word * size // 8 & 1) for mask in range(2**size))
        table = cgutils.global_constant(builder, name, cgutils.make_bytearray(b"".join(map(bytes, orders))))
    row = builder.gep(builder.bitcast(table, ir.VectorType(I8, 8).as_pointer()), [builder.zext(bits, I64)])
    order, part, moved = builder.zext(builder.load(row, align=1), words), builder.bitcast(part, words), words(None)
    for word in map(I32, range(8)):
        moved = builder.insert_element(moved, builder.extract_element(part, builder.extract_element(order, word)), word)
    return moved


@_instruction(lambda *_: types.none)
def _store_chosen(builder: Any, kinds: Any, out: Any, lanes: Any, mask: Any) -> Any:
    register, choose = (512, _compressed) if _has("avx512f") else (256, _permuted)
    for first in range(0, LANES, size := register // kinds[1].element.bitwidth):
        bits = builder.trunc(builder.lshr(mask, I64(first)), ir.IntType(size))
        chosen = choose(builder, _shuffle(builder, lanes, lanes, list(range(first, first + size))), bits)
        tagged(
            builder, builder.store(chosen, builder.bitcast(out, chosen.type.as_pointer()), align=1), kinds[0].element
        )
        out = element_at(builder, kinds[0], out, builder.ctpop(builder.zext(bits, I64)))
    return cgutils.voidptr_t(None)


@_instruction(lambda _: INTS)
def _lane_bits(builder: Any, kinds: Any, lanes: Any) -> Any:
    return builder.bitcast(lanes, ir.VectorType(I32, LANES))


@_instruction(lambda value: value)
def _popcount(builder: Any, kinds: Any, value: Any) -> Any:
    return _call(builder, f"llvm.ctpop.{'v16i32' if kinds[0] == INTS else 'i64'}", value.type, value)


@_instruction(lambda _: types.int64)
def _trailing_zeros(builder: Any, kinds: Any, word: Any) -> Any:
    return builder.cttz(word, I1(0))


@_instruction(lambda _: types.int64)
def _bit_length(builder: Any, kinds: Any, word: Any) -> Any:
    return builder.sub(I64(64), builder.ctlz(word, I1(0)))


def _real_function(name: str) -> Any:
    def emit(builder: Any, kinds: Any, value: Any) -> Any:
        suffix = {DOUBLES: "v16f64", FLOATS: "v16f32"}.get(kinds[0], "f64")
        return _call(builder, f"llvm.{name}.{suffix}", value.type, value)

    return _instruction(lambda kind: kind)(emit)


@_instruction(lambda _: types.int64)
def _float_to_bits(builder: Any, kinds: Any, value: Any) -> Any:
    return builder.bitcast(value, I64)


@_instruction(lambda _: types.float64)
def _bits_to_float(builder: Any, kinds: Any, word: Any) -> Any:
    return builder.bitcast(word, ir.DoubleType())


@_instruction(lambda _: types.none)
def _prefetch(builder: Any, kinds: Any, place: Any) -> Any:
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), place, I32(0), I32(2), I32(1))
    return cgutils.voidptr_t(None)


def _chooser(comparison: str) -> Any:
    def choose(builder: Any, kinds: Any, a: Any, b: Any) -> Any:
        compare = builder.icmp_signed if kinds[0] in (types.int64, INTS) else builder.fcmp_ordered
        return builder.select(compare(comparison, a, b), a, b)

    return _instruction(lambda kind, _: kind)(choose)


load: Callable[[Ptr[Any], int], Vec] = _load  # narrow integers widen to int32
store: Callable[[Ptr[Any], int, Vec], None] = _store
ints: Callable[[int], Vec] = _converter(INTS)
floats: Callable[[Vec | float], Vec] = _converter(FLOATS)
doubles: Callable[[Vec | float], Vec] = _converter(DOUBLES)
total: Callable[[Vec], float] = _total
int_total: Callable[[Vec], int] = _total
totals: Callable[[Int32s], Vec] = _totals  # of LANES rows of LANES values
gather: Callable[[Floats, Int32s], Vec] = _gather  # the values at LANES indexes
lane_numbers: Callable[[int], Vec] = _lane_numbers  # counting up from this one
bits_at: Callable[[Ptr[Any], Vec, int], int] = _bits_at  # of a bitmap, for the lanes whose bits are set
greatest: Callable[[Vec], int] = _greatest  # of int32 lanes
running_sum: Callable[[Vec], Vec] = _running_sum
last_lane: Callable[[Vec], Vec] = _last_lane  # copied to every lane
unpack_lanes: Callable[[Bytes, int], Vec] = _unpack_lanes  # 16 values of that many bits; reads 64 bytes
store_positions: Callable[[Int32s, int, int], None] = _store_positions  # a word's 8 bytes, each plus a base
# Each lane holds four bytes, unsigned in the second argument and signed in the third. Their products go on a running
# sum, which `settle` makes an int32. Without WIDE_PRODUCTS it is two int16s, and each takes two products a call.
add_products: Callable[[Vec, Vec, Vec], Vec] = _add_products
settle: Callable[[Vec], Vec] = _settle
# The bits that each lane shares with four rows of LANES words, which count as 1, 2, 4 and -8.
count_shared: Callable[[Vec, Int32s], Vec] = _count_shared
store_chosen: Callable[[Ptr[Any], Vec, int], None] = _store_chosen  # the lanes whose bits are set, and then junk
lane_bits: Callable[[Vec], Vec] = _lane_bits  # of float32 lanes
popcount: Callable[[Word], Word] = _popcount
trailing_zeros: Callable[[int], int] = _trailing_zeros
bit_length: Callable[[int], int] = _bit_length
ceil: Callable[[Real], Real] = _real_function("ceil")
log: Callable[[float], float] = _real_function("log")
sqrt: Callable[[Real], Real] = _real_function("sqrt")
float_to_bits: Callable[[float], int] = _float_to_bits
bits_to_float: Callable[[int], float] = _bits_to_float
prefetch: Callable[[Ptr[Any]], None] = _prefetch
# Numba's min and max are library functions: slow to compile, and careful about NaN at every call.
lesser: Callable[[Number, Number], Number] = _chooser("<")
greater: Callable[[Number, Number], Number] = _chooser(">")
