/* Allocation. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* For bookkeeping, which is small: these end the process rather than return NULL. The memory is
 * zeroed, and released with free(). */
void *must_have(void *pointer) __attribute__((returns_nonnull));
void *allocate(size_t count, size_t size) __attribute__((malloc, returns_nonnull));

/* For an array that starts null and grows by one item at a time: gives it room after `count`. */
void *array_with_room(void *array, size_t count, size_t size) __attribute__((returns_nonnull));
