/* Failures. A function that can fail returns false and describes the cause once, where it arose,
 * in a `struct error` that the caller owns. */
#pragma once

#include <stdbool.h>

/* The exit statuses. */
enum status { STATUS_DONE = 0, STATUS_FAILED = 1, STATUS_USAGE = 2, STATUS_DIFFERENT = 3 };

struct error {
    enum status status;
    char text[4096];
};

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* Each of these is an expression whose value is false. */
#define FAIL(error, ...) (error_set(error, STATUS_FAILED, __VA_ARGS__), false)
#define FAIL_USAGE(error, ...) (error_set(error, STATUS_USAGE, __VA_ARGS__), false)
#define FAIL_WITHIN(error, ...) (error_prefix(error, __VA_ARGS__), false)

void error_set(struct error *error, enum status status, const char *format, ...) PRINTF_LIKE(3, 4);

/* Puts "CONTEXT: " in front of the text. */
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
