/* What the environment says of the program that started this process: mpirun, srun or none. */
#pragma once

#include "src/core/error.h"
#include "src/core/text.h"

/* This process's number among those that the launcher started, or -1 without a launcher. */
int launcher_rank(void);

/* Call before MPI_Init. Where no launcher can connect the ranks, makes MPI start a lone one. */
void launcher_prepare(void);

/* Fails if the launcher started several processes and MPI has `ranks` = 1. Each of them would do
 * the whole job by itself. */
bool launcher_check(int ranks, struct error *error);

/* The MPI library's name and version. MPI need not be running. */
struct phrase launcher_mpi_version(void);
