/* SPDX-License-Identifier: BSD-3-Clause */
/* Ranks NICs by their distance from a process's binding, using hwloc. */

#include "btl_fabric/provider/locality.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define UNKNOWN_DISTANCE UINT_MAX

struct candidate {
    size_t index;
    unsigned distance;
    /*
     * If the launcher deals ranks out in turn to the sockets (or to the smaller parts of the
     * machine), the local ranks that are equally near this NIC are numbered `stride` apart.
     */
    unsigned stride;
};

static size_t rotate_by_rank(size_t count, unsigned local_rank, size_t *order)
{
    for (size_t i = 0; i < count; i++) {
        order[i] = (local_rank + i) % count;
    }
    return count;
}

static hwloc_obj_t find_device(hwloc_topology_t topology, const struct fab_nic_place *nic)
{
    hwloc_obj_t device = NULL;

    if (nic->has_pci) {
        device = hwloc_get_pcidev_by_busid(topology, nic->pci_domain, nic->pci_bus, nic->pci_device,
                                           nic->pci_function);
    }
    if (device || !nic->name) {
        return device;
    }
    while ((device = hwloc_get_next_osdev(topology, device))) {
        if (device->name && strcmp(device->name, nic->name) == 0) {
            break;
        }
    }
    return device;
}

/* The smallest part of the machine that holds both the object and the binding. */
static hwloc_obj_t enclosing(hwloc_obj_t object, hwloc_const_cpuset_t binding)
{
    while (object->parent && !hwloc_bitmap_isincluded(binding, object->cpuset)) {
        object = object->parent;
    }
    return object;
}

static struct candidate measure(hwloc_topology_t topology, hwloc_const_cpuset_t binding,
                                const struct fab_nic_place *nics, size_t index)
{
    struct candidate candidate = {.index = index, .distance = UNKNOWN_DISTANCE, .stride = 1};
    hwloc_obj_t device = find_device(topology, &nics[index]);
    if (!device) {
        return candidate;
    }

    /*
     * A binding that spans sockets is equally far from many NICs. Break the tie in favour of the
     * NICs that are attached beside the binding's own cores.
     */
    hwloc_obj_t home = hwloc_get_non_io_ancestor_obj(topology, device);
    hwloc_obj_t shared = enclosing(home, binding);
    bool beside = hwloc_bitmap_intersects(home->cpuset, binding);
    candidate.distance = 2 * (unsigned) hwloc_bitmap_weight(shared->cpuset) + (beside ? 0 : 1);

    int sockets = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PACKAGE);
    int alike = (int) hwloc_get_nbobjs_by_depth(topology, shared->depth);
    candidate.stride = (unsigned) (sockets > alike ? sockets : alike);
    return candidate;
}

static int nearer_first(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;

    if (a->distance != b->distance) {
        return a->distance < b->distance ? -1 : 1;
    }
    return (a->index > b->index) - (a->index < b->index);
}

/*
 * Chooses which of `count` equally near NICs a rank starts with. The ranks that share these NICs
 * are numbered either consecutively or `stride` apart, and a rank cannot tell which. Taking
 * `local_rank % count` would send ranks 0, 2, 4... to the same one of two NICs, so skip a NIC each
 * time that pattern would repeat. Both numberings then visit every NIC in turn.
 */
static size_t first_choice(unsigned local_rank, size_t count, unsigned stride)
{
    size_t period = count;

    while (period % stride != 0) {
        period += count;
    }
    bool pattern_misses_some = period < count * stride;
    return (local_rank + (pattern_misses_some ? local_rank / period : 0)) % count;
}

/* Orders the leading candidates that are equally near, and returns how many they are. */
static size_t order_tier(const struct candidate *sorted, size_t count, unsigned local_rank,
                         size_t *order)
{
    size_t size = 1;

    while (size < count && sorted[size].distance == sorted[0].distance) {
        size++;
    }
    size_t first = first_choice(local_rank, size, sorted[0].stride);
    for (size_t i = 0; i < size; i++) {
        order[i] = sorted[(first + i) % size].index;
    }
    return size;
}

size_t fab_locality_order_in(hwloc_topology_t topology, hwloc_const_cpuset_t binding,
                             const struct fab_nic_place *nics, size_t count, unsigned local_rank,
                             size_t *order)
{
    struct candidate *candidates = count > 1 ? calloc(count, sizeof(*candidates)) : NULL;
    if (!candidates) {
        return rotate_by_rank(count, local_rank, order);
    }

    for (size_t i = 0; i < count; i++) {
        candidates[i] = measure(topology, binding, nics, i);
    }
    qsort(candidates, count, sizeof(*candidates), nearer_first);

    size_t nearest = order_tier(candidates, count, local_rank, order);
    for (size_t done = nearest; done < count;) {
        done += order_tier(candidates + done, count - done, local_rank, order + done);
    }
    free(candidates);
    return nearest;
}

/* Discovers only what placing a NIC needs, since every rank of a host does this at once. */
static bool load_topology(hwloc_topology_t topology)
{
    /*
     * These hwloc components are slow: they visit every core, start a GPU runtime, or rescan the
     * PCI devices that sysfs already lists. Naming one that this hwloc lacks is harmless.
     */
    static const char *const slow[] = {"x86",  "pci",       "cuda",   "nvml",
                                       "rsmi", "levelzero", "opencl", "gl"};

    for (size_t i = 0; i < sizeof(slow) / sizeof(slow[0]); i++) {
        hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, slow[i]);
    }
    hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_OS_DEVICE, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);

    /* Ranks in different control groups must still see the same machine. */
    return hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED) == 0
           && hwloc_topology_load(topology) == 0;
}

size_t fab_locality_order(const struct fab_nic_place *nics, size_t count, unsigned local_rank,
                          size_t *order)
{
    hwloc_topology_t topology = NULL;
    if (count <= 1 || hwloc_topology_init(&topology) != 0) {
        return rotate_by_rank(count, local_rank, order);
    }

    size_t nearest = 0;
    hwloc_cpuset_t binding = hwloc_bitmap_alloc();
    if (binding && load_topology(topology)
        && hwloc_get_cpubind(topology, binding, HWLOC_CPUBIND_PROCESS) == 0) {
        nearest = fab_locality_order_in(topology, binding, nics, count, local_rank, order);
    } else {
        nearest = rotate_by_rank(count, local_rank, order);
    }
    hwloc_bitmap_free(binding);
    hwloc_topology_destroy(topology);
    return nearest;
}
