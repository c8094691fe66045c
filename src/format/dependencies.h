/* The files that an input depends on, as they were when it was opened. */
#pragma once

#include "src/core/error.h"
#include "src/format/format.h"

#include <sys/stat.h>

struct dependencies {
    struct dependency {
        char *path;
        struct stat status;
        bool holds_data; /* rather than only a link to it */
    } * file;
    size_t count;
};

/* Adds the variable's own file, those whose links led to it, and any that hold its external
 * storage. Fails if one of the last is missing or short: libhdf5 would read zeros past its end,
 * without a word. */
bool dependencies_add(struct dependencies *files, const struct variable *variable,
                      struct error *error);
void dependencies_add_file(struct dependencies *files, const char *path, const struct stat *status,
                           bool holds_data);

/* Marks a status that another rank has found, perhaps on another node. Only its size and whole
 * seconds are then compared, and dependencies_unchanged leaves the file to that rank. */
void status_mark_as_remote(struct stat *status);

/* Many parts of an array may lie in one file. */
void dependencies_drop_repeats(struct dependencies *files);

/* Fail if a file has been changed, replaced or removed since. */
bool dependencies_unchanged(const struct dependencies *files, struct error *error);
bool file_unchanged(const char *path, const struct stat *before, const struct stat *now,
                    struct error *error);
bool dependencies_include(const struct dependencies *files, const struct stat *file);

/* Asks the kernel to drop the files from this node's page cache. */
void dependencies_evict(const struct dependencies *files);

/* False if one of the files is on a file system whose reads Linux may not count for the process. */
bool dependencies_reads_are_counted(const struct dependencies *files);
void dependencies_free(struct dependencies *files);
