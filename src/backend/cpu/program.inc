/* Programs: the interpreter, and loops for one operation on two arrays of floats. */

#define STEP KERNEL
#include "kernels/common/interpreter.h"

INLINE_KERNEL void native_as(native_op op, enum dtype type, const void *restrict a,
                             const void *restrict b, size_t count, void *restrict out)
{
    const float nan = float_of_bits((uint32_t)element_of_real(DTYPE_FLOAT32, NAN));
    if (type == DTYPE_FLOAT64) {
        const double *x = a, *y = b;
        for (size_t i = 0; i < count; i++)
            ((double *)out)[i] =
                double_of_bits(element_of_real(type, NATIVE_APPLY(op, x[i], y[i])));
    } else {
        const float *x = a, *y = b;
        for (size_t i = 0; i < count; i++) {
            const float value = NATIVE_APPLY(op, x[i], y[i]);
            ((float *)out)[i] = value != value ? nan : value;
        }
    }
}

KERNEL void run_native(const struct program_args *args, enum dtype type, size_t first, size_t count,
                       void *out)
{
    const void *a = element_at(type, args->loaded[0].data, first);
    const void *b = element_at(type, args->loaded[1].data, first);
    switch (args->native) {
        CONSTANT_CASE(op, OP, OP_ADD, native_as(OP, type, a, b, count, out))
        CONSTANT_CASE(op, OP, OP_SUB, native_as(OP, type, a, b, count, out))
        CONSTANT_CASE(op, OP, OP_MUL, native_as(OP, type, a, b, count, out))
    default:
        native_as(OP_DIV, type, a, b, count, out);
    }
}

/* For up to BLOCK elements. */
KERNEL void evaluate_block(const struct kernel_args *args, size_t first, size_t count)
{
    const struct program_args *program = args->program;
    const enum dtype type = args->task->input[0].type;
    _Alignas(VECTOR_BYTES) char registers[MAX_REGISTERS * BLOCK * MAX_REGISTER_BYTES];
    struct block block = {program,         args->totals,    registers, BLOCK,
                          (uint32_t)first, (uint32_t)count, 0};
    if (program->native == OP_LOAD)
        run_program(&block);
    else
        run_native(program, type, first, count,
                   element_at(type, program->stored[STORE_FIRST], first));
}
