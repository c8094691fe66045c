/* What a record says was computed, apart from where and how fast. */
#pragma once

#include "src/core/json.h"

/* The job's command; for a study, the command that it ran. */
const char *workload_command(const json *record);

bool workload_is_weak(const json *record);

/* What the two differ in, such as "inputs", or null. In a weak study the arrays may differ in all
 * but their types. */
const char *workload_difference(const json *a, const json *b, bool weak);

/* Copies the workload into a study's record. */
void workload_copy(const json *from, bool weak, json *to);

/* "a.h5:/x b.h5:/y", or the output if there are no inputs. The caller frees it. */
char *workload_arrays(const json *record);
