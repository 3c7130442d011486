/* SPDX-License-Identifier: BSD-3-Clause */
/* Checks which providers libfabric offers, and which of them the transport chooses. */
#include <glob.h>
#include <string.h>

#include "btl_fabric/provider/catalog.h"
#include "doctor/checks.h"

bool list_rdma_devices(struct fab_text *names)
{
    glob_t devices;

    fab_text_clear(names);
    if (glob("/sys/class/infiniband/*", 0, NULL, &devices) == 0) {
        for (size_t i = 0; i < devices.gl_pathc; i++) {
            fab_text_add_once(names, basename(devices.gl_pathv[i]));
        }
        globfree(&devices);
    }
    return names->length > 0;
}

static void list_offers(struct findings *findings, const struct fab_settings *settings,
                        const struct fab_process *process)
{
    struct fab_catalog catalog;
    struct fab_text names = {0};
    struct fab_text error;

    if (fab_catalog_load(&catalog, settings, process, &error) == 0 && catalog.count > 0) {
        for (size_t i = 0; i < catalog.count; i++) {
            fab_text_add_once(&names, catalog.offers[i].name);
        }
        found_ok(findings, "providers", "libfabric offers, and the parameters allow: %s",
                 names.chars);
    }
    fab_catalog_free(&catalog);
}

static void check_shared_memory(struct findings *findings, const struct fab_transport *transport)
{
    struct fab_text route;

    if (fab_describe_path(transport, FAB_PATH_SHM, &route)) {
        found_ok(findings, "providers", "within a host: %s", route.chars);
    } else {
        found_fault(findings, SEVERITY_WARNING, "providers",
                    "Allow shm in btl_fabric_provider and FI_PROVIDER, and give /dev/shm room.",
                    "there is no shared-memory provider, so ranks of one host use the network");
    }
}

static void check_network(struct findings *findings, const struct fab_transport *transport)
{
    struct fab_text route;
    struct fab_text devices;

    if (!fab_describe_path(transport, FAB_PATH_NETWORK, &route)) {
        found_fault(findings, SEVERITY_WARNING, "providers",
                    "Allow a network provider in btl_fabric_provider and FI_PROVIDER.",
                    "there is no network provider, so a job cannot span hosts");
    } else if (strstr(route.chars, ", on lo (") != NULL) {
        found_fault(findings, SEVERITY_WARNING, "providers",
                    "Bring a network interface up, and allow it in btl_fabric_if_include.",
                    "between hosts: %s, which reaches no other host", route.chars);
    } else if (!fab_properties(transport).hardware && list_rdma_devices(&devices)) {
        found_fault(findings, SEVERITY_WARNING, "providers",
                    "Check that the port is active (ibv_devinfo) and has an IP address, and that "
                    "libfabric has the device's provider (fi_info -l).",
                    "between hosts: %s, which makes no use of RDMA on %s", route.chars,
                    devices.chars);
    } else {
        found_ok(findings, "providers", "between hosts: %s", route.chars);
    }
}

struct fab_transport *check_providers(struct findings *findings,
                                      const struct fab_settings *settings,
                                      const struct fab_process *process)
{
    struct fab_transport *transport;
    struct fab_text error = {0};

    list_offers(findings, settings, process);
    if (fab_open(settings, process, &transport, &error) != 0) {
        found_fault(findings, SEVERITY_ERROR, "providers",
                    "Check the btl_fabric parameters and FI_PROVIDER; --verbose says why each "
                    "provider and interface lost.",
                    "the transport does not start: %s", error.chars);
        return NULL;
    }
    check_shared_memory(findings, transport);
    check_network(findings, transport);
    return transport;
}
