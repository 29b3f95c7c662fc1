"""The operations of `fstphon.compiled.vectors` as LLVM instructions. That module documents what they do.

numba calls an `@intrinsic` function at compile time, with a typing context and the numba types of the
arguments. The function returns a signature and a code generator, which emits the instructions.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from fstphon.compiled.layout import FLOAT32_BYTES, FLOAT32_LANES, FLOAT64_LANES, VECTOR_BYTES

# The alignment that loads and stores may assume. Aligned tables are faster, but are not required.
_MIN_ALIGNMENT_BYTES = FLOAT32_BYTES


class _VectorType(types.Type):
    """The numba type of a SIMD vector of float64 or float32."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        if dtype.bitwidth == 64:
            self.llvm_type = ir.VectorType(ir.DoubleType(), FLOAT64_LANES)
        else:
            self.llvm_type = ir.VectorType(ir.FloatType(), FLOAT32_LANES)
        super().__init__(f"Vector({dtype})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    """The data model that represents a `_VectorType` as a native LLVM vector."""

    def __init__(self, manager: Any, vector_type: _VectorType) -> None:
        super().__init__(manager, vector_type, vector_type.llvm_type)


def _emit_address(context: Any, builder: Any, argument_types: Any, arguments: Any) -> Any:
    """Emit a vector pointer to `table[row, column]`, where those are the first three `arguments`."""
    table_type, row_type, column_type = argument_types[:3]
    table = context.make_array(table_type)(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], row_type, types.intp)
    column = context.cast(builder, arguments[2], column_type, types.intp)

    width = builder.extract_value(table.shape, 1)
    offset = builder.add(builder.mul(row, width), column)
    pointer_type = _VectorType(table_type.dtype).llvm_type.as_pointer()
    return builder.bitcast(builder.gep(table.data, [offset]), pointer_type)


def _emit_shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    """Emit a vector that consists of these `lanes` of `vector`."""
    mask_type = ir.VectorType(ir.IntType(32), len(lanes))
    return builder.shuffle_vector(vector, vector, ir.Constant(mask_type, lanes))


def _define_vector_operation(emit: Callable[..., Any], *argument_types: Any, result_type: Any = None) -> Any:
    """Return the signature and code generator of an operation that broadcasts scalar arguments to vectors.

    Args:
        emit: Emits the operation, given the IR builder and one vector for each argument.
        argument_types: The numba types of the arguments, of which at least one is a vector.
        result_type: The numba type of the result. The default is that of the vector.
    """
    vector_type = next(candidate for candidate in argument_types if isinstance(candidate, _VectorType))
    llvm_type = vector_type.llvm_type

    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        def broadcast_argument(argument_type: Any, argument: Any) -> Any:
            if isinstance(argument_type, _VectorType):
                return argument
            scalar = context.cast(builder, argument, argument_type, vector_type.dtype)
            vector = builder.insert_element(llvm_type(None), scalar, ir.IntType(32)(0))
            return _emit_shuffle(builder, vector, [0] * llvm_type.count)

        return emit(builder, *map(broadcast_argument, argument_types, arguments))

    signature = (result_type or vector_type)(*argument_types)
    return signature, generate_code


@intrinsic
def load_vector(_typing_context: Any, table: Any, row: Any, column: Any) -> Any:
    assert table.ndim == 2 and table.layout == "C"

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _emit_address(context, builder, signature.args, arguments)
        return builder.load(address, align=_MIN_ALIGNMENT_BYTES)

    return _VectorType(table.dtype)(table, row, column), generate_code


@intrinsic
def store_vector(_typing_context: Any, table: Any, row: Any, column: Any, vector: Any) -> Any:
    assert table.ndim == 2 and table.layout == "C" and table.dtype == vector.dtype

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _emit_address(context, builder, signature.args, arguments)
        builder.store(arguments[3], address, align=_MIN_ALIGNMENT_BYTES)

    return types.void(table, row, column, vector), generate_code


@intrinsic
def make_zero_vector(_typing_context: Any, table: Any) -> Any:
    vector_type = _VectorType(table.dtype)

    def generate_code(*_: Any) -> Any:
        return vector_type.llvm_type(None)  # None is LLVM's zeroinitializer.

    return vector_type(table), generate_code


@intrinsic
def multiply_add(_typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    def emit_multiply_add(builder: Any, *vectors: Any) -> Any:
        llvm_type = vectors[0].type
        lane_bits = 8 * VECTOR_BYTES // llvm_type.count
        name = f"llvm.fmuladd.v{llvm_type.count}f{lane_bits}"
        function_type = ir.FunctionType(llvm_type, [llvm_type] * 3)
        function = cgutils.get_or_insert_function(builder.module, function_type, name)
        return builder.call(function, vectors)

    return _define_vector_operation(emit_multiply_add, a, b, c)


@intrinsic
def select_maximum(_typing_context: Any, a: Any, b: Any) -> Any:
    def emit_maximum(builder: Any, left: Any, right: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", left, right), left, right)

    return _define_vector_operation(emit_maximum, a, b)


@intrinsic
def compare_greater(_typing_context: Any, a: Any, b: Any) -> Any:
    def emit_comparison(builder: Any, left: Any, right: Any) -> Any:
        is_greater = builder.fcmp_ordered(">", left, right)
        bit_mask = builder.bitcast(is_greater, ir.IntType(left.type.count))
        return builder.zext(bit_mask, ir.IntType(64))

    return _define_vector_operation(emit_comparison, a, b, result_type=types.int64)


@intrinsic
def sum_lanes(_typing_context: Any, vector: Any) -> Any:
    def emit_pairwise_sum(builder: Any, partial_sums: Any) -> Any:
        while partial_sums.type.count > 1:
            lanes = list(range(partial_sums.type.count))
            middle = len(lanes) // 2
            lower_half = _emit_shuffle(builder, partial_sums, lanes[:middle])
            upper_half = _emit_shuffle(builder, partial_sums, lanes[middle:])
            partial_sums = builder.fadd(lower_half, upper_half)
        return builder.extract_element(partial_sums, ir.IntType(32)(0))

    return _define_vector_operation(emit_pairwise_sum, vector, result_type=vector.dtype)


def _overload_operators(instruction: str, *operators: Any) -> None:
    """Compile each of the Python `operators` to the LLVM `instruction` if either operand is a vector."""

    def emit_instruction(builder: Any, left: Any, right: Any) -> Any:
        return getattr(builder, instruction)(left, right)

    @intrinsic
    def apply_instruction(_typing_context: Any, a: Any, b: Any) -> Any:
        return _define_vector_operation(emit_instruction, a, b)

    # numba requires the same signature as the lambda's, so this function cannot have annotations.
    def select_implementation(a, b):  # type: ignore[no-untyped-def]
        if isinstance(a, _VectorType) or isinstance(b, _VectorType):
            return lambda a, b: apply_instruction(a, b)
        return None

    for python_operator in operators:
        overload(python_operator)(select_implementation)


_overload_operators("fadd", operator.add, operator.iadd)
_overload_operators("fsub", operator.sub)
_overload_operators("fmul", operator.mul, operator.imul)
_overload_operators("fdiv", operator.truediv)
