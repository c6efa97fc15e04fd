"""A vector of float32 for numba kernels, as wide as the processor's registers.

LLVM will not keep a dozen running sums in registers, or vectorise scattered reads, from scalar loops. These few
operations, but for one, are plain LLVM vector code and compile for any processor. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

Vector = Any

_FEATURES = binding.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
LANES = 16 if "+avx512f" in _FEATURES else 8
BYTE_SHUFFLE = "+avx512vbmi" in _FEATURES

_I32, _I64, _F32 = ir.IntType(32), ir.IntType(64), ir.FloatType()
_FLOATS, _INTS = ir.VectorType(_F32, LANES), ir.VectorType(_I32, LANES)
_PIXEL = {1: ir.IntType(8), 2: ir.IntType(16), 4: _F32}


class VectorType(types.Type):  # type: ignore[misc]
    pass


_VECTOR = VectorType(f"float32x{LANES}")
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _operation(result: Any, *arguments: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(builder, *values)` into a kernel's function. A number passed for a vector fills every lane."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            values = []
            for value, given, wanted in zip(
                cgutils.unpack_tuple(builder, packed[0]), signature.args[0], arguments, strict=True
            ):
                if wanted is types.Array:
                    values.append(context.make_array(given)(context, builder, value).data)
                elif wanted is _VECTOR and given != _VECTOR:
                    values.append(_spread(builder, context.cast(builder, value, given, types.float32)))
                else:
                    values.append(context.cast(builder, value, given, wanted))
            made = emit(builder, *values)
            return context.make_tuple(builder, result, made) if isinstance(made, list) else made

        @intrinsic  # type: ignore[untyped-decorator]
        def operation(_context: Any, *given: Any) -> Any:
            return result(types.StarArgTuple.from_types(given)), generate

        return operation

    return define


def _pick(builder: Any, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_I32, len(lanes))(list(lanes)))


def _spread(builder: Any, value: Any) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, LANES)(ir.Undefined), value, _I32(0))
    return _pick(builder, one, one, [0] * LANES)


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _to_floats(builder: Any, pixels: Any) -> Any:
    return pixels if pixels.type == _FLOATS else builder.sitofp(builder.zext(pixels, _INTS), _FLOATS)


def _element(builder: Any, data: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(data, [index]), _FLOATS.as_pointer())


def _arithmetic(python_operators: Sequence[Any], instruction: str) -> None:
    apply = _operation(_VECTOR, _VECTOR, _VECTOR)(lambda b, x, y: getattr(b, instruction)(x, y, flags=["contract"]))
    for python_operator in python_operators:
        overload(python_operator, jit_options={"forceinline": True})(
            lambda x, y: (lambda x, y: apply(x, y)) if _VECTOR in (x, y) else None
        )


_arithmetic((operator.add, operator.iadd), "fadd")
_arithmetic((operator.sub, operator.isub), "fsub")
_arithmetic((operator.mul, operator.imul), "fmul")
_arithmetic((operator.truediv,), "fdiv")

splat = _operation(_VECTOR, _VECTOR)(lambda b, x: x)
lane_numbers = _operation(_VECTOR, _VECTOR)(lambda b, first: b.fadd(first, _FLOATS(list(range(LANES)))))
load = _operation(_VECTOR, types.Array, types.intp)(lambda b, data, at: b.load(_element(b, data, at), align=4))
minimum = _operation(_VECTOR, _VECTOR, _VECTOR)(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))
maximum = _operation(_VECTOR, _VECTOR, _VECTOR)(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
root = _operation(_VECTOR, _VECTOR)(lambda b, x: _call(b, f"llvm.sqrt.v{LANES}f32", _FLOATS, x))
floor = _operation(_VECTOR, _VECTOR)(lambda b, x: _call(b, f"llvm.floor.v{LANES}f32", _FLOATS, x))
lowest_bit = _operation(types.int64, types.int64)(lambda b, bits: b.cttz(bits, ir.IntType(1)(0)))
lane = _operation(types.float32, _VECTOR, types.int32)(lambda b, x, index: b.extract_element(x, index))


@_operation(types.intp, types.Array, types.intp, _VECTOR)
def store(builder: Any, data: Any, index: Any, values: Any) -> Any:
    builder.store(values, _element(builder, data, index), align=4)
    return index


@_operation(_VECTOR, _VECTOR, _VECTOR, _VECTOR)
def if_at_least(builder: Any, x: Any, y: Any, value: Any) -> Any:
    """`value` where x >= y, and 0 elsewhere."""
    return builder.select(builder.fcmp_ordered(">=", x, y), value, _FLOATS([0] * LANES))


@_operation(types.int64, _VECTOR, _VECTOR)
def lanes_at_least(builder: Any, x: Any, y: Any) -> Any:
    """A bit for each lane in which x >= y."""
    return builder.zext(builder.bitcast(builder.fcmp_ordered(">=", x, y), ir.IntType(LANES)), _I64)


@_operation(types.float64, _VECTOR)
def total(builder: Any, values: Any) -> Any:
    while (count := values.type.count) > 1:
        halves = (_pick(builder, values, values, range(start, start + count // 2)) for start in (0, count // 2))
        values = builder.fadd(*halves)
    return builder.fpext(builder.extract_element(values, _I32(0)), ir.DoubleType())


@_operation(_VECTOR, _VECTOR, _VECTOR)
def pair_sums(builder: Any, first: Any, second: Any) -> Any:
    """The sums of neighbouring lanes, through both vectors."""
    return builder.fadd(*(_pick(builder, first, second, range(start, 2 * LANES, 2)) for start in (0, 1)))


@_operation(types.float32, types.intp, types.intp)
def read_one(builder: Any, address: Any, pixel_bytes: Any) -> Any:
    """One pixel of 1 or 2 bytes, low byte first."""
    places = (address, builder.add(address, builder.sub(pixel_bytes, _I64(1))))
    low, high = (builder.zext(builder.load(builder.inttoptr(at, _PIXEL[1].as_pointer())), _I64) for at in places)
    wide = builder.add(low, builder.shl(high, _I64(8)))
    return builder.sitofp(builder.select(builder.icmp_signed("==", pixel_bytes, _I64(1)), low, wide), _F32)


def _run_reader(pixel_bytes: int) -> Any:
    @_operation(_VECTOR, types.intp)
    def read(builder: Any, address: Any) -> Any:
        pointer = builder.inttoptr(address, ir.VectorType(_PIXEL[pixel_bytes], LANES).as_pointer())
        return _to_floats(builder, builder.load(pointer, align=1))

    return read


def _pair_reader(pixel_bytes: int) -> Any:
    """Each lane's pixel at whole (x, y), and the one to its right, in one read."""

    @_operation(types.UniTuple(_VECTOR, 2), types.intp, types.int32, _VECTOR, _VECTOR)
    def read(builder: Any, address: Any, stride: Any, x: Any, y: Any) -> Any:
        down = builder.mul(builder.fptosi(y, _INTS), _spread(builder, stride))
        offsets = builder.add(down, builder.mul(builder.fptosi(x, _INTS), _INTS([pixel_bytes] * LANES)))
        # Through memory: loading an offset back is cheaper than extracting it from a register.
        spill = cgutils.alloca_once(builder, _INTS)
        builder.store(offsets, spill)
        pair = ir.IntType(16 * pixel_bytes)
        pairs = ir.VectorType(pair, LANES)(ir.Undefined)
        for index in range(LANES):
            slot = builder.gep(builder.bitcast(spill, _I32.as_pointer()), [_I32(index)])
            offset = builder.zext(builder.load_atomic(slot, "monotonic", 4), _I64)
            pointer = builder.inttoptr(builder.add(address, offset), pair.as_pointer())
            pairs = builder.insert_element(pairs, builder.load(pointer, align=1), _I32(index))
        both = builder.bitcast(pairs, ir.VectorType(_PIXEL[pixel_bytes], 2 * LANES))
        return [_to_floats(builder, _pick(builder, both, both, range(side, 2 * LANES, 2))) for side in (0, 1)]

    return read


@_operation(types.UniTuple(_VECTOR, 4), types.intp, types.intp, _VECTOR)
def corners_in_window(builder: Any, address: Any, stride: Any, cell: Any) -> Any:
    """The 2 x 2 pixels from each lane's cell (8 x row + column) of an 8 x 8 window of bytes. Needs BYTE_SHUFFLE."""
    if not BYTE_SHUFFLE:
        return [cell] * 4
    window, octets = ir.VectorType(_I64, 8)(ir.Undefined), ir.VectorType(_PIXEL[1], 64)
    for row in range(8):
        pointer = builder.inttoptr(builder.add(address, builder.mul(stride, _I64(row))), _I64.as_pointer())
        window = builder.insert_element(window, builder.load(pointer, align=1), _I32(row))
    picks = builder.mul(builder.fptosi(cell, _INTS), _INTS([0x01010101] * LANES))
    picks = builder.bitcast(builder.add(picks, _INTS([0x09080100] * LANES)), octets)
    shuffled = _call(builder, "llvm.x86.avx512.permvar.qi.512", octets, builder.bitcast(window, octets), picks)
    shifted = (builder.lshr(builder.bitcast(shuffled, _INTS), _INTS([bits] * LANES)) for bits in (0, 8, 16, 24))
    return [builder.sitofp(builder.and_(corner, _INTS([255] * LANES)), _FLOATS) for corner in shifted]


read_uint8, read_uint16, read_float32 = map(_run_reader, _PIXEL)
pairs_uint8, pairs_uint16, pairs_float32 = map(_pair_reader, _PIXEL)
