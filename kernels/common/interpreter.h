/* Runs a program on a block of elements, one instruction at a time. On a GPU the threads of a warp
 * meet after each. The file that includes this defines STEP, the attributes of an instruction's
 * function. */
#pragma once

#include "kernels/common/block.h"
#include "kernels/common/operations.h"

/* Each runs the statement with a constant of this name for a type or an operation. */
#define CONSTANT_CASE(kind, name, value, statement)                                                \
    case value: {                                                                                  \
        const enum kind name = value;                                                              \
        statement;                                                                                 \
    } break;

#define WITH_SIZE(type, name, statement)                                                           \
    switch (dtype_size(type)) {                                                                    \
    case 1: {                                                                                      \
        const enum dtype name = DTYPE_UINT8;                                                       \
        statement;                                                                                 \
    } break;                                                                                       \
    case 2: {                                                                                      \
        const enum dtype name = DTYPE_UINT16;                                                      \
        statement;                                                                                 \
    } break;                                                                                       \
    case 4: {                                                                                      \
        const enum dtype name = DTYPE_UINT32;                                                      \
        statement;                                                                                 \
    } break;                                                                                       \
    default: {                                                                                     \
        const enum dtype name = DTYPE_UINT64;                                                      \
        statement;                                                                                 \
    }                                                                                              \
    }

#define WITH_REGISTER_TYPE(type, name, statement)                                                  \
    switch (type) {                                                                                \
        CONSTANT_CASE(dtype, name, TRUTH, statement)                                               \
        CONSTANT_CASE(dtype, name, DTYPE_INT32, statement)                                         \
        CONSTANT_CASE(dtype, name, DTYPE_INT64, statement)                                         \
        CONSTANT_CASE(dtype, name, DTYPE_UINT64, statement)                                        \
        CONSTANT_CASE(dtype, name, DTYPE_FLOAT32, statement)                                       \
        CONSTANT_CASE(dtype, name, DTYPE_FLOAT64, statement)                                       \
    }

/* The host copies along the innermost axis, and divides only where that ends. */
PORTABLE void gather_elements(enum dtype size, const struct axis_set *steps,
                              const void *__restrict__ from, uint32_t first, size_t count,
                              void *__restrict__ to)
{
#ifdef __CUDA_ARCH__
    EACH_ELEMENT (i, count)
        element_store(size, element_load(size, from, axis_offset(steps, first + i)), to, i);
#else
    const size_t stride = steps->stride[0];
    for (size_t done = 0, run; done < count; done += run) {
        const size_t start = axis_offset(steps, first + done);
        run = steps->size[0] - (first + done) % steps->size[0];
        run = run < count - done ? run : count - done;
        for (size_t i = 0; i < run && stride == 0; i++)
            element_store(size, element_load(size, from, start), to, done + i);
        for (size_t i = 0; i < run && stride == 1; i++)
            element_store(size, element_load(size, from, start + i), to, done + i);
        for (size_t i = 0; i < run && stride > 1; i++)
            element_store(size, element_load(size, from, start + i * stride), to, done + i);
    }
#endif
}

/* Compares no more bits than the type has, so that a vector holds as many as it can. */
PORTABLE bool same_bits(enum dtype type, uint64_t a, uint64_t b)
{
    const size_t size = dtype_size(type);
    return size == 8   ? a == b
           : size == 4 ? (uint32_t)a == (uint32_t)b
           : size == 2 ? (uint16_t)a == (uint16_t)b
                       : (uint8_t)a == (uint8_t)b;
}

/* The functions of instructions return true if they have set the result's flags, and any is raised
 * in this thread. */

PORTABLE bool load_as(enum dtype type, const struct encoding *encoding,
                      const void *__restrict__ from, size_t count, void *__restrict__ to,
                      flag_set *__restrict__ flags)
{
    const bool nan_missing = encoding->nan_missing;
    const uint64_t marker = encoding->marker[0];
    const uint32_t if_marked = encoding->markers > 0, if_nan = nan_missing;
    uint32_t any_here = 0;
    flag_set any = 0;
    const int size = packet_size(type, register_type(type));
    EACH_PACKET (i, size, count) {
        struct packet packet = packet_load(type, from, i, size);
        EACH_IN_PACKET (k, size)
            packet.item[k] = type == DTYPE_FLOAT16
                                 ? bits_of_float(float_of_half((uint32_t)packet.item[k]))
                                 : (uint64_t)element_extended(type, packet.item[k]);
        packet_store(register_type(type), packet, to, i, size);
    }
    if (!encoding_has_missing(encoding))
        return false;
    EACH_PACKET (i, size, if_marked ? count : 0) {
        const struct packet packet = packet_load(type, from, i, size);
        EACH_IN_PACKET (k, size)
            any_here |= same_bits(type, packet.item[k], marker);
    }
    EACH_PACKET (i, size, if_nan ? count : 0) {
        const struct packet packet = packet_load(type, from, i, size);
        EACH_IN_PACKET (k, size)
            any_here |= element_is_nan(type, packet.item[k]);
    }
    if (!IN_ANY_THREAD(any_here) && encoding->markers <= 1)
        return false;
    EACH_ELEMENT (i, count) {
        const uint64_t bits = element_load(type, from, i);
        any |= flags[i] =
            (if_marked & same_bits(type, bits, marker)) | (if_nan & element_is_nan(type, bits));
    }
    for (int m = 1; m < encoding->markers; m++) {
        const uint64_t other = encoding->marker[m];
        EACH_ELEMENT (i, count)
            any |= flags[i] |= same_bits(type, element_load(type, from, i), other);
    }
    return any;
}

STEP bool run_load(const struct block *block, struct instruction in)
{
    const struct program_array *array = &block->args->loaded[in.a];
    const struct encoding *encoding = &block->args->program->loaded[in.a];
    const enum dtype type = encoding->type;
    const char *from = (const char *)array->data + in.constant * dtype_size(type);
    bool any = false;
    if (array_is_contiguous(array) && suits_packets(from, block->count)) {
        from += (size_t)block->first * dtype_size(type);
    } else {
        const bool is_ready = register_type(type) == type && !encoding_has_missing(encoding);
        char *gathered = values_in(block, is_ready ? in.to : in.b);
        WITH_SIZE(type, SIZE,
                  gather_elements(SIZE, &array->steps, from, block->first, block->count, gathered))
        if (is_ready)
            return false;
        MEET();
        from = gathered;
    }
    WITH_TYPE(type, any = load_as(TYPE, encoding, from, block->count, values_in(block, in.to),
                                  flags_in(block, in.to)))
    return any;
}

STEP bool run_constant(const struct block *block, struct instruction in)
{
    void *to = values_in(block, in.to);
    const size_t count = block->count;
    WITH_SIZE((enum dtype)in.out, SIZE,
              EACH_ELEMENT (i, count) element_store(SIZE, in.constant, to, i))
    return false;
}

/* Every NaN is stored in one form. */
PORTABLE uint64_t stored_form(enum dtype in, enum dtype size, uint64_t bits)
{
    return element_is_nan(in, bits) ? element_of_real(in, NAN)
                                    : element_of_integer(size, element_extended(in, bits));
}

/* Returns the number of values that equal the marker. An integer has been found to fit the type. */
PORTABLE uint32_t store_as(enum dtype in, enum dtype size, const struct encoding *encoding,
                           const void *__restrict__ from, const flag_set *__restrict__ flags,
                           size_t count, void *__restrict__ to)
{
    const uint64_t all = UINT64_MAX >> (64 - 8 * dtype_size(size));
    const uint64_t filler = encoding_filler(encoding) & all;
    uint32_t collisions = 0;
    if (dtype_is_float(in) && dtype_size(in) != dtype_size(size))
        return 0;
    /* A marker that is a NaN is never the one that values are stored as. */
    const bool may_collide = encoding->markers > 0 && !element_is_nan(encoding->type, filler);
    EACH_ELEMENT (i, flags || may_collide ? 0 : count)
        element_store(size, stored_form(in, size, element_load(in, from, i)), to, i);
    EACH_ELEMENT (i, !flags && may_collide ? count : 0) {
        const uint64_t bits = stored_form(in, size, element_load(in, from, i));
        collisions += same_bits(size, bits, filler);
        element_store(size, bits, to, i);
    }
    EACH_ELEMENT (i, flags ? count : 0) {
        const uint64_t bits = stored_form(in, size, element_load(in, from, i));
        const bool counts = !(flags[i] & LEFT_OUT);
        collisions += counts & same_bits(size, bits, filler);
        element_store(size, counts ? bits : filler, to, i);
    }
    return may_collide ? collisions : 0;
}

STEP bool run_store(const struct block *block, struct instruction in)
{
    const struct encoding *encoding = &block->args->program->stored[in.constant];
    const flag_set *flags = is_flagged(block, in.a) ? flags_in(block, in.a) : NULL;
    char *to = (char *)block->args->stored[in.constant] +
               (size_t)block->first * dtype_size(encoding->type);
    uint32_t collisions = 0;
    WITH_REGISTER_TYPE(in.in, IN,
                       WITH_SIZE(encoding->type, SIZE,
                                 collisions = store_as(IN, SIZE, encoding, values_in(block, in.a),
                                                       flags, block->count, to)))
    shared_add(&block->totals->collisions, collisions);
    return false;
}

/* Missing elements are left for the reduction to count. */
STEP bool run_tally(const struct block *block, struct instruction in)
{
    const flag_set *flags = flags_in(block, in.a);
    const size_t count = block->count;
    uint16_t excluded = 0, out_of_range = 0;
    flag_set faults = 0;
    if (!is_flagged(block, in.a))
        return false;
    EACH_ELEMENT (i, count) {
        excluded += flags[i] >> FLAG_EXCLUDED & 1;
        out_of_range += (flags[i] & (FLAG(OUT_OF_RANGE) | FLAG(EXCLUDED))) == FLAG(OUT_OF_RANGE);
        faults |= flags[i] & LEFT_OUT ? 0 : flags[i];
    }
    COUNT_IN_TOTALS(&block->totals->flagged[FLAG_EXCLUDED], excluded);
    COUNT_IN_TOTALS(&block->totals->flagged[FLAG_OUT_OF_RANGE], out_of_range);
    if (!IN_ANY_THREAD(faults != 0))
        return false;
    for (int flag = FLAG_UNDEFINED; flag < FLAG_KINDS; flag++) {
        const flag_set wanted = (flag_set)(1u << flag);
        uint16_t found = 0;
        EACH_ELEMENT (i, count)
            found += (flags[i] & (wanted | LEFT_OUT)) == wanted;
        COUNT_IN_TOTALS(&block->totals->flagged[flag], found);
    }
    return false;
}

STEP bool run_note_nans(const struct block *block, struct instruction in)
{
    const uint8_t *is_nan = (const uint8_t *)values_in(block, in.a);
    const flag_set *flags = flags_kept_up(block, in.a);
    const size_t count = block->count;
    uint16_t found = 0, first = UINT16_MAX;
    EACH_ELEMENT (i, count) {
        const uint16_t counts = is_nan[i] & ~(flags[i] >> FLAG_EXCLUDED) & 1,
                       place = (uint16_t)(i | (counts - 1));
        found += counts;
        first = place < first ? place : first;
    }
    COUNT_IN_TOTALS(&block->totals->counted[COUNTED_MARKING_NANS], found);
    if (found > 0 &&
        ~(uint64_t)(block->first + first) > block->totals->candidate[POSITION_MARKING_NAN])
        shared_raise(&block->totals->candidate[POSITION_MARKING_NAN],
                     ~(uint64_t)(block->first + first));
    return false;
}

PORTABLE void choose_as(enum dtype size, const uint8_t *__restrict__ first,
                        const void *__restrict__ a, const void *__restrict__ b, size_t count,
                        void *__restrict__ to)
{
    EACH_ELEMENT (i, count) {
        const uint64_t x = element_load(size, a, i), y = element_load(size, b, i);
        element_store(size, first[i] ? x : y, to, i);
    }
}

STEP bool run_where(const struct block *block, struct instruction in)
{
    const uint8_t *first = (const uint8_t *)values_in(block, in.a);
    WITH_SIZE((enum dtype)in.out, SIZE,
              choose_as(SIZE, first, values_in(block, in.b), values_in(block, in.c), block->count,
                        values_in(block, in.to)))
    if (!is_flagged(block, in.b) && !is_flagged(block, in.c))
        return false;
    choose_as(DTYPE_UINT16, first, flags_kept_up(block, in.b), flags_kept_up(block, in.c),
              block->count, flags_in(block, in.to));
    /* A condition without a value takes neither branch, so a missing one must not hide the fault.
     */
    const flag_set *__restrict__ of_condition = flags_in(block, in.a);
    flag_set *__restrict__ flags = flags_in(block, in.to);
    EACH_ELEMENT (i, is_flagged(block, in.a) ? block->count : 0)
        flags[i] = of_condition[i] & WITHOUT_VALUE ? 0 : flags[i];
    return true;
}

STEP bool run_is_missing(const struct block *block, struct instruction in)
{
    const flag_set *__restrict__ from = flags_kept_up(block, in.a);
    flag_set *__restrict__ flags = flags_in(block, in.to), any = 0;
    uint8_t *__restrict__ to = (uint8_t *)values_in(block, in.to);
    const size_t count = block->count;
    EACH_ELEMENT (i, count) {
        to[i] = from[i] & FLAG(MISSING);
        any |= flags[i] = from[i] & FLAG(MISSING) ? 0 : from[i];
    }
    return any;
}

/* Also for OP_JOIN. A condition that is missing is not true. */
STEP bool run_flag(const struct block *block, struct instruction in)
{
    const void *__restrict__ from = values_in(block, in.a);
    void *__restrict__ to = values_in(block, in.to);
    const size_t count = block->count;
    WITH_SIZE((enum dtype)in.out, SIZE,
              EACH_ELEMENT (i, count) element_store(SIZE, element_load(SIZE, from, i), to, i))
    if (in.op == OP_JOIN)
        return false;
    const uint8_t *__restrict__ raises = (const uint8_t *)values_in(block, in.b);
    const flag_set *__restrict__ known = flags_kept_up(block, in.b);
    flag_set *__restrict__ flags = flags_in(block, in.to), any = 0;
    EACH_ELEMENT (i, count)
        any |= flags[i] = raises[i] & ~known[i] & 1 ? (flag_set)in.constant : 0;
    return any;
}

PORTABLE bool is_comparison(enum op op)
{
    return op >= OP_LESS && op <= OP_NOT_EQUAL;
}

PORTABLE bool is_function(enum op op, enum dtype type)
{
    return (op >= OP_EXP && op <= OP_HYPOT) || (op == OP_POW && dtype_is_float(type));
}

PORTABLE uint64_t result_of(enum op op, enum dtype type, enum dtype out, struct instruction in,
                            struct integer_range range, uint64_t x, uint64_t y, double z,
                            flag_set *raised)
{
    if (op == OP_CAST)
        return cast_result(type, out, range, (flag_set)in.constant, x, raised);
    if (op == OP_FMA)
        return bits_of_double(fma(double_of_bits(x), double_of_bits(y), z));
    if (op == OP_FMA_REST)
        return bits_of_double(fma_rest(double_of_bits(x), double_of_bits(y), z, raised));
    if (is_function(op, type))
        return bits_of_double(real_function(op, double_of_bits(x), double_of_bits(y), false));
    if (type == DTYPE_FLOAT64)
        return double_result(op, type, x, y);
    if (type == DTYPE_FLOAT32)
        return float_result(op, type, (uint32_t)x, (uint32_t)y);
    return integer_result(op, type, range, x, y, raised);
}

/* The loop for every operation that takes nothing from flags. `out` matters only to a cast. */
PORTABLE bool compute_as(enum op op, enum dtype type, enum dtype out, const struct block *block,
                         struct instruction in)
{
    const void *__restrict__ a = values_in(block, in.a), *__restrict__ b = values_in(block, in.b),
                             *__restrict__ c = values_in(block, in.c);
    void *__restrict__ to = values_in(block, in.to);
    flag_set *__restrict__ flags = flags_in(block, in.to), any = 0;
    const struct integer_range range = integer_range_of((enum dtype)in.type);
    const bool can_raise =
        op == OP_CAST || op == OP_FMA_REST || (!dtype_is_float(type) && op <= OP_ABS);
    /* An operation that takes many instructions gains nothing from packets. */
    const int size = is_function(op, type) || op == OP_POW || op == OP_FLOOR_DIV || op == OP_MOD
                         ? 1
                         : packet_size(type, out);
    const size_t count = block->count;
    EACH_PACKET (i, size, count) {
        const struct packet x = packet_load(type, a, i, size), y = packet_load(type, b, i, size),
                            z = packet_load(type, c, i, size);
        struct packet result = {{0}};
        EACH_IN_PACKET (k, size) {
            flag_set raised = 0;
            result.item[k] = result_of(op, type, out, in, range, x.item[k], y.item[k],
                                       double_of_bits(z.item[k]), &raised);
            if (can_raise)
                any |= flags[i + k] = raised;
        }
        packet_store(op == OP_CAST ? out : is_comparison(op) ? TRUTH : type, result, to, i, size);
    }
    EACH_PACKET (i, 1, op >= OP_SIN && op <= OP_TAN ? count : 0) {
        const double x = ((const double *)a)[i];
        if (angle_is_huge(x))
            ((double *)to)[i] = real_function(op, x, 0, true);
    }
    return any;
}

#define COMPUTE_CASE(OP, TYPE)                                                                     \
    case OP:                                                                                       \
        return compute_as(OP, TYPE, TYPE, block, in);

#define NUMBER_CASES(TYPE)                                                                         \
    COMPUTE_CASE(OP_ADD, TYPE)                                                                     \
    COMPUTE_CASE(OP_SUB, TYPE)                                                                     \
    COMPUTE_CASE(OP_MUL, TYPE)                                                                     \
    COMPUTE_CASE(OP_FLOOR_DIV, TYPE)                                                               \
    COMPUTE_CASE(OP_MOD, TYPE)                                                                     \
    COMPUTE_CASE(OP_NEGATE, TYPE)                                                                  \
    COMPUTE_CASE(OP_ABS, TYPE)                                                                     \
    COMPUTE_CASE(OP_MINIMUM, TYPE)                                                                 \
    COMPUTE_CASE(OP_MAXIMUM, TYPE)                                                                 \
    COMPUTE_CASE(OP_LESS, TYPE)                                                                    \
    COMPUTE_CASE(OP_LESS_EQUAL, TYPE)                                                              \
    COMPUTE_CASE(OP_EQUAL, TYPE)                                                                   \
    COMPUTE_CASE(OP_NOT_EQUAL, TYPE)

#define BIT_CASES(TYPE)                                                                            \
    COMPUTE_CASE(OP_AND, TYPE)                                                                     \
    COMPUTE_CASE(OP_OR, TYPE)                                                                      \
    COMPUTE_CASE(OP_XOR, TYPE)

#define INTEGER_CASES(TYPE) NUMBER_CASES(TYPE) BIT_CASES(TYPE) COMPUTE_CASE(OP_POW, TYPE)

#define REAL_CASES(TYPE)                                                                           \
    NUMBER_CASES(TYPE)                                                                             \
    COMPUTE_CASE(OP_DIV, TYPE)                                                                     \
    COMPUTE_CASE(OP_SQRT, TYPE)                                                                    \
    COMPUTE_CASE(OP_FLOOR, TYPE)                                                                   \
    COMPUTE_CASE(OP_CEIL, TYPE)                                                                    \
    COMPUTE_CASE(OP_ROUND, TYPE)

#define FUNCTION_CASES(TYPE)                                                                       \
    COMPUTE_CASE(OP_POW, TYPE)                                                                     \
    COMPUTE_CASE(OP_EXP, TYPE)                                                                     \
    COMPUTE_CASE(OP_LOG, TYPE)                                                                     \
    COMPUTE_CASE(OP_LOG10, TYPE)                                                                   \
    COMPUTE_CASE(OP_SIN, TYPE)                                                                     \
    COMPUTE_CASE(OP_COS, TYPE)                                                                     \
    COMPUTE_CASE(OP_TAN, TYPE)                                                                     \
    COMPUTE_CASE(OP_TANH, TYPE)                                                                    \
    COMPUTE_CASE(OP_ATAN2, TYPE)                                                                   \
    COMPUTE_CASE(OP_HYPOT, TYPE)                                                                   \
    COMPUTE_CASE(OP_FMA, TYPE)                                                                     \
    COMPUTE_CASE(OP_FMA_REST, TYPE)

#define DEFINE_COMPUTE(name, cases)                                                                \
    STEP bool name(const struct block *block, struct instruction in)                               \
    {                                                                                              \
        switch (in.op) {                                                                           \
            cases                                                                                  \
        }                                                                                          \
        return false;                                                                              \
    }

DEFINE_COMPUTE(compute_truth, BIT_CASES(TRUTH))
DEFINE_COMPUTE(compute_int32, INTEGER_CASES(DTYPE_INT32))
DEFINE_COMPUTE(compute_int64, INTEGER_CASES(DTYPE_INT64))
DEFINE_COMPUTE(compute_uint64, INTEGER_CASES(DTYPE_UINT64))
DEFINE_COMPUTE(compute_float32, REAL_CASES(DTYPE_FLOAT32))
DEFINE_COMPUTE(compute_float64, REAL_CASES(DTYPE_FLOAT64))
DEFINE_COMPUTE(compute_function, FUNCTION_CASES(DTYPE_FLOAT64))

STEP bool run_cast(const struct block *block, struct instruction in)
{
    bool any = false;
    WITH_REGISTER_TYPE(
        in.in, IN,
        WITH_REGISTER_TYPE(in.out, OUT,
                           any = OUT != TRUTH && compute_as(OP_CAST, IN, OUT, block, in)))
    return any;
}

STEP bool run_compute(const struct block *block, struct instruction in)
{
    switch (in.in) {
    case TRUTH:
        return compute_truth(block, in);
    case DTYPE_INT32:
        return compute_int32(block, in);
    case DTYPE_INT64:
        return compute_int64(block, in);
    case DTYPE_UINT64:
        return compute_uint64(block, in);
    case DTYPE_FLOAT32:
        return compute_float32(block, in);
    default:
        return in.op == OP_POW || in.op >= OP_EXP ? compute_function(block, in)
                                                  : compute_float64(block, in);
    }
}

/* Gives the result the flags of a register. `has_flags` is true if it has some already. */
STEP void inherit_flags(const struct block *block, int from, int to, bool has_flags)
{
    const flag_set *__restrict__ source = flags_in(block, from);
    flag_set *__restrict__ target = flags_in(block, to);
    const flag_set kept = has_flags ? UINT16_MAX : 0;
    const size_t count = block->count;
    EACH_ELEMENT (i, count)
        target[i] = (target[i] & kept) | source[i];
}

STEP bool run_instruction(const struct block *block, struct instruction in)
{
    switch (in.op) {
    case OP_LOAD:
        return run_load(block, in);
    case OP_CONSTANT:
        return run_constant(block, in);
    case OP_STORE:
        return run_store(block, in);
    case OP_TALLY:
        return run_tally(block, in);
    case OP_NOTE_NANS:
        return run_note_nans(block, in);
    case OP_WHERE:
        return run_where(block, in);
    case OP_IS_MISSING:
        return run_is_missing(block, in);
    case OP_FLAG:
    case OP_JOIN:
        return run_flag(block, in);
    case OP_CAST:
        return run_cast(block, in);
    default:
        return run_compute(block, in);
    }
}

/* An operand that an instruction lacks is given as `a` again. */
STEP void run_program(struct block *block)
{
    const struct program *program = block->args->program;
    for (int i = 0; i < program->instructions; i++) {
        const struct instruction in = program->instruction[i];
        const int inherited = in.op == OP_WHERE ? 1 : in.op >= OP_FLAG ? 3 : 0;
        bool has_flags = IN_ANY_THREAD(run_instruction(block, in));
        for (int k = 0; k < inherited && block->flagged; k++) {
            const int operand = k == 0 ? in.a : k == 1 ? in.b : in.c;
            if (is_flagged(block, operand) && (k == 0 || operand != in.a)) {
                inherit_flags(block, operand, in.to, has_flags);
                has_flags = true;
                MEET();
            }
        }
        if (in.op < OP_STORE || in.op >= OP_WHERE)
            block->flagged = (block->flagged & ~(1u << in.to)) | (uint32_t)has_flags << in.to;
    }
}
