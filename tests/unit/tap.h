/* TAP for the tests that are written in C. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

static int tap_tests;

static inline void tap_check(bool ok, const char *name)
{
    printf("%sok %d - %s\n", ok ? "" : "not ", ++tap_tests, name);
}

static inline int tap_finish(void)
{
    printf("1..%d\n", tap_tests);
    return 0;
}
