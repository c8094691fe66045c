/* The files that an input depends on, as they were when it was opened. */
#ifndef CUDIST_SOURCES_H
#define CUDIST_SOURCES_H

#include "src/storage/dataset.h"

#include <sys/stat.h>

struct sources {
    struct source {
        char *path;
        struct stat status;
        bool holds_data; /* rather than only a link to it */
    } * file;
    size_t count;
};

/* A list for opening links with, which adds each file that holds an external link on the way. The
 * caller closes it. */
hid_t sources_following_links(struct sources *sources);

/* Adds the dataset's own file and any that hold its external storage. Fails if one of those is
 * missing or short: libhdf5 would read zeros past its end, without a word. */
bool sources_add(struct sources *sources, const struct dataset *dataset, struct error *error);

void sources_add_file(struct sources *sources, const char *path, const struct stat *status,
                      bool holds_data);

/* For a status that another rank has found, perhaps on another node. Only its size and whole
 * seconds are then compared, and sources_unchanged leaves the file to that rank. */
void sources_make_hearsay(struct stat *status);

/* Many parts of an array may lie in one file. */
void sources_drop_repeats(struct sources *sources);

/* Fail if a file has been changed, replaced or removed since. */
bool sources_unchanged(const struct sources *sources, struct error *error);
bool source_unchanged(const char *path, const struct stat *before, const struct stat *now,
                      struct error *error);

bool sources_include(const struct sources *sources, const struct stat *file);

/* Asks the kernel to drop the files from this node's page cache. */
void sources_evict(const struct sources *sources);

/* False if one of the files is on a file system whose reads Linux may not count for the process. */
bool sources_reads_are_counted(const struct sources *sources);

void sources_free(struct sources *sources);

#endif
