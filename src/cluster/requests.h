/* MPI's requests, which other headers hold as a pointer that is null unless one is open. */
#pragma once

#include "src/core/memory.h"

#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>

static inline MPI_Request *request_begin(void **request)
{
    return *request = allocate(1, sizeof(MPI_Request));
}

/* Never blocks. */
static inline bool request_has_ended(void **request)
{
    int has_ended;
    MPI_Test(*request, &has_ended, MPI_STATUS_IGNORE);
    if (has_ended) {
        free(*request);
        *request = NULL;
    }
    return has_ended;
}
