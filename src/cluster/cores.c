#include "src/cluster/cores.h"

#include "src/cluster/assign.h"
#include "src/cluster/reducing.h"
#include "src/core/memory.h"

#include <errno.h>
#include <hwloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct topology {
    hwloc_topology_t hwloc;
    hwloc_bitmap_t mine;
};

bool topology_open(struct topology **opened, struct error *error)
{
    struct topology *topology = *opened = allocate(1, sizeof *topology);
    topology->mine = must_have(hwloc_bitmap_alloc());
    /* Cores and NUMA nodes are always kept; looking for the rest takes time. */
    if (hwloc_topology_init(&topology->hwloc) < 0 ||
        hwloc_topology_set_all_types_filter(topology->hwloc, HWLOC_TYPE_FILTER_KEEP_NONE) < 0 ||
        hwloc_topology_load(topology->hwloc) < 0 ||
        hwloc_get_cpubind(topology->hwloc, topology->mine, HWLOC_CPUBIND_THREAD) < 0)
        return FAIL(error, "cannot read this host's cores: %s", strerror(errno));
    hwloc_bitmap_and(topology->mine, topology->mine,
                     hwloc_topology_get_allowed_cpuset(topology->hwloc));
    return true;
}

void topology_close(struct topology *topology)
{
    if (topology->hwloc)
        hwloc_topology_destroy(topology->hwloc);
    hwloc_bitmap_free(topology->mine);
    free(topology);
}

struct cores topology_cores(const struct topology *topology, const struct team *team)
{
    struct cores cores = {.count = hwloc_bitmap_weight(topology->mine)};
    hwloc_const_bitmap_t allowed = hwloc_topology_get_allowed_cpuset(topology->hwloc);
    hwloc_bitmap_list_snprintf(cores.list, sizeof cores.list, topology->mine);

    const struct team node = team_of_node(team);
    const int end = (int)team_max(&node, hwloc_bitmap_last(allowed) + 1);
    uint64_t *users = allocate(end, sizeof *users);
    for (int i = 0; i < end; i++)
        users[i] = hwloc_bitmap_isset(topology->mine, i);
    team_sum(&node, users, end);
    for (int i = 0; i < end; i++) {
        if (hwloc_bitmap_isset(topology->mine, i))
            cores.share += 1.0 / (double)users[i];
        cores.unused += users[i] == 0 && hwloc_bitmap_isset(allowed, i);
    }
    free(users);

    hwloc_bitmap_t nodes = must_have(hwloc_bitmap_alloc());
    hwloc_cpuset_to_nodeset(topology->hwloc, topology->mine, nodes);
    cores.numa_node = hwloc_bitmap_weight(nodes) == 1 ? hwloc_bitmap_first(nodes) : NO_NUMA_NODE;
    hwloc_bitmap_free(nodes);
    return cores;
}

/* hwloc knows this too, but only after scanning the whole bus. */
int topology_pci_numa_node(const char *address)
{
    char path[128], line[16] = "";
    snprintf(path, sizeof path, "/sys/bus/pci/devices/%s/numa_node", address);
    FILE *file = fopen(path, "r");
    if (!file)
        return NO_NUMA_NODE;
    int node = fgets(line, sizeof line, file) ? (int)strtol(line, NULL, 10) : NO_NUMA_NODE;
    fclose(file);
    return node;
}
