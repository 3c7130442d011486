/* SPDX-License-Identifier: BSD-3-Clause */
/* NIC choice on made-up machines. */

#include "btl_fabric/provider/locality.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum {
    CORES = 8,
    MAX_NICS = 8
}; /* CORES is per socket, and MAX_NICS per machine */

enum mapping {
    BY_CORE,
    BY_SOCKET
};
enum binding {
    TO_CORE,
    TO_SOCKET,
    UNBOUND
};

struct layout {
    unsigned sockets;
    unsigned nics_on[4];
};

struct machine {
    struct layout layout;
    hwloc_topology_t topology;
    char *xml;
    size_t count;
    struct fab_nic_place nics[MAX_NICS];
    unsigned socket_of[MAX_NICS];
};

static const char *const names[MAX_NICS] = {"ib0", "ib1", "ib2", "ib3", "ib4", "ib5", "ib6", "ib7"};

static void open_object(FILE *xml, const char *type, unsigned index, unsigned cpus, unsigned nodes)
{
    (void) fprintf(xml,
                   "<object type=\"%s\" os_index=\"%u\" cpuset=\"%#x\" complete_cpuset=\"%#x\" "
                   "nodeset=\"%#x\" complete_nodeset=\"%#x\">\n",
                   type, index, cpus, cpus, nodes, nodes);
}

static void close_object(FILE *xml)
{
    (void) fputs("</object>\n", xml);
}

static void add_nic(struct machine *machine, FILE *xml, unsigned socket)
{
    size_t index = machine->count++;
    uint8_t bus = (uint8_t) (index + 1);

    machine->nics[index] = (struct fab_nic_place){.has_pci = true, .pci_bus = bus};
    machine->socket_of[index] = socket;
    (void) fprintf(xml,
                   "<object type=\"PCIDev\" pci_busid=\"0000:%02x:00.0\" "
                   "pci_type=\"0207 [0001:0001] [0001:0001] 00\">\n"
                   "<object type=\"OSDev\" name=\"%s\" osdev_type=\"2\"/>\n",
                   bus, names[index]);
    close_object(xml);
}

static void add_socket(struct machine *machine, FILE *xml, unsigned socket)
{
    unsigned cpus = ((1U << CORES) - 1) << (socket * CORES);

    open_object(xml, "Package", socket, cpus, 1U << socket);
    open_object(xml, "NUMANode", socket, cpus, 1U << socket);
    close_object(xml);
    for (unsigned core = socket * CORES; core < (socket + 1) * CORES; core++) {
        open_object(xml, "PU", core, 1U << core, 1U << socket);
        close_object(xml);
    }
    for (unsigned i = 0; i < machine->layout.nics_on[socket]; i++) {
        add_nic(machine, xml, socket);
    }
    close_object(xml);
}

static struct machine make_machine(struct layout layout)
{
    struct machine machine = {.layout = layout};
    size_t size = 0;
    FILE *xml = open_memstream(&machine.xml, &size);

    assert_non_null(xml);
    (void) fputs("<topology version=\"2.0\">\n", xml);
    open_object(xml, "Machine", 0, (unsigned) ((1ULL << (layout.sockets * CORES)) - 1),
                (1U << layout.sockets) - 1);
    for (unsigned socket = 0; socket < layout.sockets; socket++) {
        add_socket(&machine, xml, socket);
    }
    (void) fputs("</object>\n</topology>\n", xml);
    assert_int_equal(fclose(xml), 0);

    assert_int_equal(hwloc_topology_init(&machine.topology), 0);
    hwloc_topology_set_io_types_filter(machine.topology, HWLOC_TYPE_FILTER_KEEP_ALL);
    assert_int_equal(hwloc_topology_set_xmlbuffer(machine.topology, machine.xml, (int) size + 1),
                     0);
    assert_int_equal(hwloc_topology_load(machine.topology), 0);
    return machine;
}

static void free_machine(struct machine *machine)
{
    hwloc_topology_destroy(machine->topology);
    free(machine->xml);
}

/* Orders the NICs for a rank bound to a run of cores, and checks that each is listed once. */
static size_t order_for(const struct machine *machine, unsigned first_core, unsigned cores,
                        unsigned rank, size_t *order)
{
    hwloc_cpuset_t binding = hwloc_bitmap_alloc();
    hwloc_bitmap_set_range(binding, first_core, (int) (first_core + cores - 1));
    size_t nearest = fab_locality_order_in(machine->topology, binding, machine->nics,
                                           machine->count, rank, order);
    hwloc_bitmap_free(binding);

    unsigned listed = 0;
    for (size_t i = 0; i < machine->count; i++) {
        listed |= 1U << order[i];
    }
    assert_int_equal(listed, (1U << machine->count) - 1);
    return nearest;
}

/* Checks that the NICs a rank may use are its nearest, and that it takes a least loaded one. */
static void check_choice(const struct machine *machine, unsigned local_socket, bool has_local,
                         const size_t *order, size_t nearest, unsigned *load)
{
    assert_int_equal(nearest, has_local ? machine->layout.nics_on[local_socket] : machine->count);
    for (size_t i = 0; i < nearest; i++) {
        assert_true(!has_local || machine->socket_of[order[i]] == local_socket);
        assert_true(load[order[0]] <= load[order[i]]);
    }
    load[order[0]]++;
}

/* Fills the machine rank by rank, so that the spread is checked for every job size. */
static void check_job(const struct machine *machine, enum mapping mapping, enum binding binding)
{
    unsigned sockets = machine->layout.sockets;
    unsigned load[4][MAX_NICS] = {{0}}; /* by the socket that the ranks are bound to */

    for (unsigned rank = 0; rank < sockets * CORES; rank++) {
        unsigned socket = mapping == BY_CORE ? rank / CORES : rank % sockets;
        unsigned first = socket * CORES;
        unsigned cores = CORES;
        if (binding == TO_CORE) {
            first += mapping == BY_CORE ? rank % CORES : rank / sockets;
            cores = 1;
        } else if (binding == UNBOUND) {
            socket = first = 0;
            cores = sockets * CORES;
        }

        size_t order[MAX_NICS];
        size_t nearest = order_for(machine, first, cores, rank, order);
        bool has_local = binding != UNBOUND && machine->layout.nics_on[socket] > 0;
        check_choice(machine, socket, has_local, order, nearest, load[socket]);
    }
}

static void check_jobs(enum binding binding)
{
    static const struct layout layouts[] = {
        {2, {1, 1}}, {2, {2, 2}}, {2, {4, 4}}, {2, {3, 3}},       {2, {4, 0}},
        {2, {0, 8}}, {2, {1, 4}}, {1, {4}},    {4, {2, 2, 2, 2}}, {3, {2, 0, 2}},
    };

    for (size_t i = 0; i < sizeof(layouts) / sizeof(layouts[0]); i++) {
        struct machine machine = make_machine(layouts[i]);
        check_job(&machine, BY_CORE, binding);
        check_job(&machine, BY_SOCKET, binding);
        free_machine(&machine);
    }
}

static void ranks_bound_to_cores_share_their_nearest_nics(void **state)
{
    (void) state;
    check_jobs(TO_CORE);
}

static void ranks_bound_to_sockets_share_their_nearest_nics(void **state)
{
    (void) state;
    check_jobs(TO_SOCKET);
}

static void unbound_ranks_share_all_nics(void **state)
{
    (void) state;
    check_jobs(UNBOUND);
}

static void a_binding_across_sockets_prefers_those_sockets(void **state)
{
    (void) state;
    struct machine machine = make_machine((struct layout){4, {1, 1, 1, 1}});
    size_t order[MAX_NICS];

    assert_int_equal(order_for(&machine, 2 * CORES, 2 * CORES, 0, order), 2);
    assert_memory_equal(order, ((size_t[]){2, 3, 0, 1}), 4 * sizeof(size_t));
    free_machine(&machine);
}

static void nics_are_found_by_name_and_unknown_ones_come_last(void **state)
{
    (void) state;
    struct machine machine = make_machine((struct layout){2, {2, 2}});
    size_t order[MAX_NICS];

    machine.nics[0] = (struct fab_nic_place){.name = "docker0"};
    machine.nics[2] = (struct fab_nic_place){.name = names[2]};
    machine.nics[3] = (struct fab_nic_place){.name = names[3], .has_pci = true, .pci_bus = 99};
    assert_int_equal(order_for(&machine, CORES, 1, 0, order), 2);
    assert_memory_equal(order, ((size_t[]){2, 3, 1, 0}), 4 * sizeof(size_t));
    free_machine(&machine);
}

static void unknown_nics_rotate_by_rank(void **state)
{
    (void) state;
    const struct fab_nic_place nics[] = {{.name = "made-up0"}, {.name = "made-up1"}, {0}};
    size_t order[3];

    assert_int_equal(fab_locality_order(nics, 3, 4, order), 3);
    assert_memory_equal(order, ((size_t[]){1, 2, 0}), sizeof(order));
    assert_int_equal(fab_locality_order(nics, 1, 4, order), 1);
    assert_int_equal(order[0], 0);
    assert_int_equal(fab_locality_order(NULL, 0, 4, NULL), 0);
}

/* hwloc reads the made-up machine in place of this one, through the filters that we set. */
static void the_loaded_topology_keeps_nics(void **state)
{
    (void) state;
    struct machine machine = make_machine((struct layout){2, {1, 1}});
    const struct fab_nic_place nics[] = {{.name = "docker0"}, machine.nics[0], {.name = names[1]}};
    size_t order[3];
    char path[64];
    FILE *file = tmpfile();

    assert_non_null(file);
    assert_true(fputs(machine.xml, file) >= 0 && fflush(file) == 0);
    (void) snprintf(path, sizeof(path), "/proc/self/fd/%d", fileno(file));
    setenv("HWLOC_XMLFILE", path, 1);
    size_t nearest = fab_locality_order(nics, 3, 0, order);
    unsetenv("HWLOC_XMLFILE");

    assert_int_equal(nearest, 2);
    assert_memory_equal(order, ((size_t[]){1, 2, 0}), sizeof(order));
    assert_int_equal(fclose(file), 0);
    free_machine(&machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_bound_to_cores_share_their_nearest_nics),
        cmocka_unit_test(ranks_bound_to_sockets_share_their_nearest_nics),
        cmocka_unit_test(unbound_ranks_share_all_nics),
        cmocka_unit_test(a_binding_across_sockets_prefers_those_sockets),
        cmocka_unit_test(nics_are_found_by_name_and_unknown_ones_come_last),
        cmocka_unit_test(unknown_nics_rotate_by_rank),
        cmocka_unit_test(the_loaded_topology_keeps_nics),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
