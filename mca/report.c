/* SPDX-License-Identifier: BSD-3-Clause */
/* Exposes the counters as MPI_T variables, and prints the output of btl_fabric_report. */
#include "mca/btl_fabric.h"

#include <inttypes.h>
#include <string.h>

#include "btl_fabric/common/log.h"
#include "mca/coll/counters.h"

/*
 * The values that MPI_T reads while there is no transport. Each variable's context points to its
 * field in this structure.
 */
static struct fab_counters totals;

static int read_pvar(const struct abi_counter *pvar, void *value, void *object)
{
    ptrdiff_t offset = (const char *) pvar->context - (const char *) &totals;
    struct fab_counters counters = totals;

    static_assert(sizeof(unsigned long long) == sizeof(uint64_t), "counters are copied as bytes");
    (void) object;
    if (mca_btl_fabric.transport != NULL) {
        fab_read_counters(mca_btl_fabric.transport, &counters);
    }
    memcpy(value, (const char *) &counters + offset, sizeof(uint64_t));
    return ABI_SUCCESS;
}

static int read_calls(const struct abi_counter *pvar, void *value, void *object)
{
    (void) object;
    *(unsigned long long *) value = atomic_load((_Atomic uint64_t *) pvar->context);
    return ABI_SUCCESS;
}

static void register_pvar(const char *name, const char *help, abi_read_counter *read, void *field)
{
    (void) ompi.mca_base_component_pvar_register(
        &mca_btl_fabric_component.super.base, name, help, ABI_TUNING_LEVEL, ABI_COUNTS_UP,
        ABI_TYPE_UNSIGNED_LONG_LONG, NULL, ABI_UNBOUND,
        ABI_COUNTER_READ_ONLY | ABI_COUNTER_ALWAYS_ON, read, NULL, NULL, field);
}

static void register_traffic(enum fab_path path, enum fab_method method, const char *unit,
                             uint64_t *field)
{
    struct fab_text name;
    struct fab_text help;

    fab_text_set(&name, "%s_%s_%s", fab_path_labels[path].name, fab_method_labels[method].name,
                 unit);
    fab_text_set(&help, "The number of %s %s, %s", unit, fab_method_labels[method].help,
                 fab_path_labels[path].help);
    register_pvar(name.chars, help.chars, read_pvar, field);
}

void mca_btl_fabric_register_pvars(void)
{
    memset(&totals, 0, sizeof(totals));
    for (enum fab_path path = 0; path < FAB_PATH_COUNT; path++) {
        for (enum fab_method method = 0; method < FAB_METHOD_COUNT; method++) {
            register_traffic(path, method, "messages", &totals.traffic[path][method].messages);
            register_traffic(path, method, "bytes", &totals.traffic[path][method].bytes);
        }
    }
    for (enum fab_event event = 0; event < FAB_EVENT_COUNT; event++) {
        register_pvar(fab_event_labels[event].name, fab_event_labels[event].help, read_pvar,
                      &totals.events[event]);
    }
    for (size_t i = 0; i < MCA_COLL_FABRIC_COUNTERS; i++) {
        atomic_store(&mca_coll_fabric_calls[i], 0);
        register_pvar(mca_coll_fabric_counter_names[i], "Such calls that coll/fabric has served",
                      read_calls, (void *) &mca_coll_fabric_calls[i]);
    }
}

void mca_btl_fabric_report_routes(void)
{
    if (!mca_btl_fabric.settings.report || mca_btl_fabric.process.name.rank != 0) {
        return;
    }
    for (enum fab_path path = FAB_PATH_SHM; path < FAB_PATH_COUNT; path++) {
        struct fab_text route;

        fab_text_clear(&route);
        if (fab_describe_path(mca_btl_fabric.transport, path, &route)) {
            fab_log(&mca_btl_fabric.process, FAB_LOG_ALWAYS, "%s: %s", fab_path_labels[path].name,
                    route.chars);
        }
    }
}

FAB_PRINTF(1, 2) static void print_total(const char *format, ...)
{
    const struct fab_process *process = &mca_btl_fabric.process;
    struct fab_text line;
    va_list arguments;

    fab_text_clear(&line);
    va_start(arguments, format);
    fab_text_add_list(&line, format, arguments);
    va_end(arguments);
    fab_log(process, FAB_LOG_ALWAYS, "rank %u on %s: %s", process->name.rank, process->host_name,
            line.chars);
}

static void print_traffic(enum fab_path path)
{
    for (enum fab_method method = 0; method < FAB_METHOD_COUNT; method++) {
        const struct fab_traffic *traffic = &totals.traffic[path][method];

        if (traffic->messages > 0) {
            print_total("%s %s: %" PRIu64 " messages, %" PRIu64 " bytes",
                        fab_path_labels[path].name, fab_method_labels[method].name,
                        traffic->messages, traffic->bytes);
        }
    }
}

static void print_rails(void)
{
    for (size_t index = 0;; index++) {
        struct fab_text rail;
        uint64_t bytes;

        fab_text_clear(&rail);
        if (!fab_describe_rail(mca_btl_fabric.transport, index, &rail, &bytes)) {
            return;
        }
        if (bytes > 0) {
            print_total("rail %s: %" PRIu64 " bytes", rail.chars, bytes);
        }
    }
}

void mca_btl_fabric_report_totals(void)
{
    fab_read_counters(mca_btl_fabric.transport, &totals);
    if (!mca_btl_fabric.settings.report) {
        return;
    }
    for (enum fab_path path = 0; path < FAB_PATH_COUNT; path++) {
        print_traffic(path);
    }
    for (enum fab_event event = 0; event < FAB_EVENT_COUNT; event++) {
        if (totals.events[event] > 0) {
            print_total("%s: %" PRIu64, fab_event_labels[event].name, totals.events[event]);
        }
    }
    for (size_t i = 0; i < MCA_COLL_FABRIC_COUNTERS; i++) {
        if (atomic_load(&mca_coll_fabric_calls[i]) > 0) {
            print_total("%s: %" PRIu64, mca_coll_fabric_counter_names[i],
                        atomic_load(&mca_coll_fabric_calls[i]));
        }
    }
    print_rails();
}
