/* A program computes expressions element by element. It loads arrays into registers, which hold a
 * block of elements each, and stores the arrays that a reduction is to take, or one that is to be
 * written. */
#pragma once

#include "kernels/common/cells.h"

enum { MAX_ARRAYS = 16, MAX_INSTRUCTIONS = 256, MAX_REGISTERS = 24 };

/* A store has the number of the task's input that it is for. A job that writes its elements has
 * only one such input, so the next store is free for what it writes. The last is for the keys of a
 * sparse map. */
enum { STORE_FIRST, STORE_WRITTEN, STORE_KEYS = MAX_TASK_INPUTS, STORE_COUNT };

enum op {
    /* `a` is an array, `b` a spare register, and the constant a column. */
    OP_LOAD,
    OP_CONSTANT,
    OP_STORE,     /* a, to the array that the constant names */
    OP_TALLY,     /* adds a's flags to the totals */
    OP_NOTE_NANS, /* where a is true and not excluded, a NaN has marked an element as missing */

    /* These work on flags. */
    OP_WHERE, /* a ? b : c */
    OP_IS_MISSING,
    OP_FLAG, /* a, with b's flags, and the constant's where b is true */
    OP_JOIN, /* a, with b's flags */

    /* The constant is the flag to raise where that changes the value. */
    OP_CAST,

    /* For floats and integers. */
    OP_ADD,
    OP_SUB,
    OP_MUL,
    OP_FLOOR_DIV,
    OP_MOD,
    OP_POW,
    OP_NEGATE,
    OP_ABS,
    OP_MINIMUM,
    OP_MAXIMUM,
    OP_LESS,
    OP_LESS_EQUAL,
    OP_EQUAL,
    OP_NOT_EQUAL,

    /* For integers and truth values. */
    OP_AND,
    OP_OR,
    OP_XOR,

    /* For floats. */
    OP_DIV,
    OP_SQRT,
    OP_FLOOR,
    OP_CEIL,
    OP_ROUND,

    /* For float64 alone. */
    OP_EXP,
    OP_LOG,
    OP_LOG10,
    OP_SIN,
    OP_COS,
    OP_TAN,
    OP_TANH,
    OP_ATAN2,
    OP_HYPOT,
    OP_FMA,      /* a * b + c, rounded once */
    OP_FMA_REST, /* what that rounded off */
};

/* Each element of a register has flags, which its results inherit. So a fault counts only if it
 * reaches the end, and not where the element is missing or `where` took the other branch. */
enum flag {
    FLAG_MISSING,
    FLAG_EXCLUDED,
    FLAG_UNDEFINED,    /* an integer divided by zero, or raised to a negative power */
    FLAG_OUT_OF_RANGE, /* of the input's valid range, and missing for that reason */
    FLAG_NEGATIVE_WEIGHT,
    FLAG_INEXACT,  /* an unpacked value that two doubles do not hold */
    FLAG_CHANGED,  /* by --dtype */
    FLAG_OVERFLOW, /* a finite value that --dtype or --out-dtype has made infinite */
    FLAG_MISFIT,   /* a flag for each integer type, which the value did not fit */
};

typedef uint16_t flag_set;

#define FLAG(name) (1u << FLAG_##name)
#define LEFT_OUT (FLAG(MISSING) | FLAG(EXCLUDED))
#define WITHOUT_VALUE (FLAG(UNDEFINED) | 0xffu << FLAG_MISFIT)

/* Registers hold truth values, as 0 or 1, and the types that this gives. An integer has room to
 * show that it has left its own type's range, unless that has 64 bits. */
#define TRUTH DTYPE_UINT8

PORTABLE enum dtype register_type(enum dtype type)
{
    if (dtype_is_float(type))
        return type == DTYPE_FLOAT64 ? DTYPE_FLOAT64 : DTYPE_FLOAT32;
    return dtype_size(type) <= 2 ? DTYPE_INT32 : type == DTYPE_UINT64 ? type : DTYPE_INT64;
}

struct instruction {
    uint8_t op;
    uint8_t in, out;     /* the types in the operands' registers, and in the result's */
    uint8_t type;        /* of the result, whose range an integer must keep to */
    uint8_t to, a, b, c; /* registers; `to` is none of the others */
    uint64_t constant;
};

/* Plain data, so that it can be copied to a device. Packing is left to the instructions. */
struct program {
    int instructions, registers;
    int value_bytes; /* the room for an element's value in each register: 4 or 8 */
    struct instruction instruction[MAX_INSTRUCTIONS];
    struct encoding loaded[MAX_ARRAYS];
    struct encoding stored[STORE_COUNT]; /* with one marker at most */
};

/* What an element takes in a register, at most and in a given program. */
enum { MAX_REGISTER_BYTES = sizeof(uint64_t) + sizeof(flag_set) };

PORTABLE unsigned register_bytes(int value_bytes)
{
    return value_bytes + sizeof(flag_set);
}

/* Element i of a launch is at axis_offset(&steps, i). A stride of 0 broadcasts the array. */
struct program_array {
    const void *data;
    struct axis_set steps;
};

PORTABLE bool array_is_contiguous(const struct program_array *array)
{
    return array->steps.groups == 1 && array->steps.stride[0] == 1;
}

/* A program that only adds, subtracts, multiplies or divides its first two arrays, which are plain
 * floats of the result's type, has kernels of its own. This is its operation, or else OP_LOAD. */
typedef enum op native_op;

#define NATIVE_APPLY(op, x, y)                                                                     \
    ((op) == OP_ADD   ? (x) + (y)                                                                  \
     : (op) == OP_SUB ? (x) - (y)                                                                  \
     : (op) == OP_MUL ? (x) * (y)                                                                  \
                      : (x) / (y))

struct program_args {
    const struct program *program; /* in the back end's memory */
    int registers, value_bytes;    /* the program's, for the host to see */
    int arrays;
    native_op native;
    struct program_array loaded[MAX_ARRAYS];
    void *stored[STORE_COUNT];
};
