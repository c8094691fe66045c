#include "src/cluster/launcher.h"

#include "src/core/memory.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct launcher {
    int rank, tasks;
    bool has_server; /* from which MPI learns of the other ranks */
};

static int number_in(const char *variable)
{
    const char *value = getenv(variable);
    return value ? (int)strtol(value, NULL, 10) : 0;
}

static struct launcher read_environment(void)
{
    /* Innermost first, since mpirun inside a SLURM job sees the variables of both. PMIx tells its
     * number of tasks to MPI alone. */
    static const char *const variables[][2] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                               {"PMI_RANK", "PMI_SIZE"},
                                               {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"}};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (getenv(variables[i][0]))
            return (struct launcher){number_in(variables[i][0]), number_in(variables[i][1]), true};
    /* A batch script has SLURM_PROCID too, but is no step. The shell of `srun --pty` is one, but
     * the step's other tasks do not run what the user types. */
    if (getenv("SLURM_STEP_ID") && !getenv("SLURM_PTY_PORT"))
        return (struct launcher){number_in("SLURM_PROCID"), number_in("SLURM_STEP_NUM_TASKS"),
                                 false};
    return (struct launcher){.rank = -1};
}

/* Read once, since launcher_prepare and MPI_Init change the environment. */
static const struct launcher *launcher(void)
{
    static struct launcher found;
    static bool known;
    if (!known)
        found = read_environment();
    known = true;
    return &found;
}

static bool started_several(void)
{
    return launcher()->tasks > 1 || launcher()->rank > 0;
}

int launcher_rank(void)
{
    return launcher()->rank;
}

#ifdef OPEN_MPI
/* An Open MPI that was built with SLURM's own PMI library needs no server. */
static bool open_mpi_has_slurm_pmi(void)
{
    int provided, index;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    return MPI_T_cvar_get_index("pmix_s1_priority", &index) == MPI_SUCCESS;
}
#endif

void launcher_prepare(void)
{
    if (launcher()->has_server)
        return;
    if (!started_several()) {
        /* A lone rank needs neither Open MPI's daemon nor its search for networks and PCI devices.
         * Nor may it use the temporary folder that a user's processes share, which the first to end
         * removes. */
        setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
        setenv("OMPI_MCA_pml", "ob1", 0);
        setenv("OMPI_MCA_btl", "self", 0);
        setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
        setenv("HWLOC_COMPONENTS", "-linux:pci,-pci", 0);
    }
#ifdef OPEN_MPI
    /* Open MPI would take these for a launch by srun, and abort for want of a server. */
    if (!started_several() || !open_mpi_has_slurm_pmi()) {
        unsetenv("SLURM_NODELIST");
        unsetenv("SLURM_STEP_ID");
    }
#endif
}

bool launcher_check(int ranks, struct error *error)
{
    if (ranks > 1 || !started_several())
        return true;

    return FAIL(error,
                "the launcher started several tasks, but MPI has one rank, so each task would do "
                "the whole job; use the mpirun of %s, which cudist is built with, or give srun "
                "the --mpi=pmix or --mpi=pmi2 that it needs",
                launcher_mpi_version().text);
}

struct phrase launcher_mpi_version(void)
{
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    struct phrase version;
    int length;
    MPI_Get_library_version(text, &length);
    snprintf(version.text, sizeof version.text, "%.*s", (int)strcspn(text, ",\n"), text);
    return version;
}
