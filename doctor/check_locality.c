/* SPDX-License-Identifier: BSD-3-Clause */
/* Checks that this process may run on a CPU that is near one of the NICs in use. */
#include <hwloc.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "doctor/checks.h"
#include "doctor/support.h"

/* Reads the list of CPUs near `nic`. Returns false for a virtual interface, which has none. */
static bool read_local_cpus(const char *nic, struct fab_text *list)
{
    static const char *const classes[] = {"net", "infiniband", "cxi"};

    for (size_t i = 0; i < sizeof(classes) / sizeof(classes[0]); i++) {
        struct fab_text path;
        char cpus[256];
        FILE *file;
        bool found;

        fab_text_set(&path, "/sys/class/%s/%s/device/local_cpulist", classes[i], nic);
        file = fopen(path.chars, "re");
        if (file == NULL) {
            continue;
        }
        found = fscanf(file, "%255s", cpus) == 1;
        fclose(file);
        if (found) {
            fab_text_set(list, "%s", cpus);
            return true;
        }
    }
    return false;
}

static bool may_run_on(const char *cpu_list)
{
    hwloc_bitmap_t cpus = allocated(hwloc_bitmap_alloc());
    cpu_set_t binding;
    bool unknown = hwloc_bitmap_list_sscanf(cpus, cpu_list) != 0
                   || sched_getaffinity(0, sizeof(binding), &binding) != 0;
    bool shared = false;

    for (unsigned cpu = 0; !unknown && cpu < CPU_SETSIZE; cpu++) {
        shared |= CPU_ISSET(cpu, &binding) && hwloc_bitmap_isset(cpus, cpu);
    }
    hwloc_bitmap_free(cpus);
    return unknown || shared;
}

void check_locality(struct findings *findings, struct fab_transport *transport)
{
    struct fab_text places = {0};
    struct fab_text nic;
    bool any_near = false;
    uint64_t bytes;

    for (size_t i = 0; fab_describe_rail(transport, i, &nic, &bytes); i++) {
        struct fab_text cpus;
        struct fab_text place;

        nic.chars[strcspn(nic.chars, " ")] = '\0'; /* cut off the address after the name */
        if (read_local_cpus(nic.chars, &cpus)) {
            fab_text_set(&place, "%s is beside CPUs %s", nic.chars, cpus.chars);
            any_near |= may_run_on(cpus.chars);
        } else {
            fab_text_set(&place, "%s is equally near to all CPUs", nic.chars);
            any_near = true;
        }
        fab_text_add_once(&places, place.chars);
    }
    if (any_near) {
        found_ok(findings, "locality", "%s", places.chars);
    } else if (places.length > 0) {
        found_fault(findings, SEVERITY_WARNING, "locality",
                    "Bind the ranks that communicate most to those CPUs (mpirun --cpu-list), or "
                    "allow a nearer NIC in btl_fabric_if_include.",
                    "this process is bound far from its NICs: %s", places.chars);
    }
}
