/* Arrays in a caller's memory, shown as the variables of a file. An empty file without a name
 * stands for them, so they have a path, and go wherever an operand does. */
#pragma once

#include "src/format/format.h"

extern const struct format format_memory;

struct memory_file;

/* Null after a failure. The caller holds the lock of lock.h for all that is here. */
struct memory_file *memory_file_create(struct error *error);

/* Whoever has it open can go on reading. */
void memory_file_release(struct memory_file *file);

const char *memory_file_path(const struct memory_file *file);

/* The elements are borrowed, and texts are pointers to strings. `dimensions` may be null. */
bool memory_file_add(struct memory_file *file, const char *name, const struct layout *layout,
                     const void *data, const char *const *dimensions, struct error *error);

/* Copies the values. A null variable is the file itself. */
bool memory_file_set(struct memory_file *file, const char *variable, const char *name,
                     const struct layout *layout, const void *data, struct error *error);
