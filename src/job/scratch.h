/* The file that holds an inner stage's result while a job runs: in the memory of each rank, or on a
 * file system that all share. Everything here but closing is collective. */
#pragma once

#include "src/cluster/team.h"
#include "src/write/temp_file.h"

struct scratch {
    int descriptor; /* positive while it is open */
    bool is_in_memory;
    struct temp_file
        file; /* on one node it loses its name at once, so that nothing can leave it behind */
};

/* `beside` is the job's output, or null. Close it after a failure too. */
bool scratch_create(struct scratch *scratch, const struct team *team, bool in_memory,
                    const char *beside, struct error *error);

/* Lets every rank see what all have written. */
bool scratch_share(struct scratch *scratch, const struct team *team, struct error *error);

/* By which it can be opened. The caller frees it. */
char *scratch_path(const struct scratch *scratch);

void scratch_close(struct scratch *scratch);
