/* The cores that a rank may use, through hwloc. cudist respects the launcher's binding and never
 * changes it. */
#pragma once

#include "src/cluster/team.h"

struct cores {
    char list[256]; /* "0-7,64-71" */
    int count;      /* hardware threads in the list */
    double share;   /* the same, each divided by the ranks that may run on it */
    int unused;     /* hardware threads of the job's allocation on this node that no rank may use */
    int numa_node;  /* NO_NUMA_NODE if the list spans several */
};

struct topology;

/* Close it after a failure too. */
bool topology_open(struct topology **topology, struct error *error);
void topology_close(struct topology *topology);

/* Collective. */
struct cores topology_cores(const struct topology *topology, const struct team *team);

/* The NUMA node of the device at a PCI address such as "0000:3b:00.0", or NO_NUMA_NODE. */
int topology_pci_numa_node(const char *address);
