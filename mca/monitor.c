/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tells registration caches which memory has been unmapped. Open MPI and libfabric would hook the
 * same calls for that, and the hooks installed later disable the earlier ones. Only Open MPI's
 * hooks are therefore installed, when a cache first needs them, and libfabric imports them as its
 * memory monitor.
 */
#include "mca/btl_fabric.h"

#include <rdma/fi_ext.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MONITOR_VARIABLE "FI_MR_CACHE_MONITOR"

static bool hooked;
static bool heap_is_watched;
static bool imported;
static bool started; /* one of libfabric's caches depends on the monitor */

static void note_release(void *base, size_t size, void *top, bool from_allocator)
{
    (void) from_allocator;
    if ((char *) base + size == top) {
        heap_is_watched = true;
    }
}

/* Finds out whether the hooks detect the shrinking of the heap. On Debian 13 they do not. */
static void test_heap(void)
{
    enum {
        BLOCKS = 16,
        BLOCK_SIZE = 100 * 1024 /* small enough that malloc takes it from the heap */
    };
    void *volatile blocks[BLOCKS];

    heap_is_watched = false;
    for (size_t i = 0; i < BLOCKS; i++) {
        blocks[i] = malloc(BLOCK_SIZE);
    }
    (void) ompi.opal_mem_hooks_register_release(note_release, sbrk(0));
    for (size_t i = BLOCKS; i > 0; i--) {
        free(blocks[i - 1]);
    }
    (void) ompi.opal_mem_hooks_unregister_release(note_release);
}

static bool ompi_sees_releases(void)
{
    const int needed = ABI_SEES_FREE | ABI_SEES_MUNMAP;

    return (ompi.opal_mem_hooks_support_level() & needed) == needed;
}

/* Whether libfabric may be using hooks of its own, which Open MPI's would overwrite. */
static bool would_blind_libfabric(void)
{
    const char *chosen = getenv(MONITOR_VARIABLE);

    return !imported && !ompi_sees_releases()
           && (chosen == NULL || strcmp(chosen, "memhooks") == 0);
}

bool mca_btl_fabric_hook_memory(void)
{
    if (!hooked && *ompi.opal_leave_pinned != 0 && !would_blind_libfabric()
        && ompi.mca_base_framework_open(ompi.opal_memory_base_framework, 0) == ABI_SUCCESS) {
        hooked = true;
        test_heap();
    }
    return hooked && ompi_sees_releases();
}

bool mca_btl_fabric_is_watched(const void *base)
{
    return heap_is_watched || base >= sbrk(0);
}

static void notify(void *base, size_t size, void *context, bool from_allocator)
{
    struct fid_mem_monitor *monitor = context;

    (void) from_allocator;
    monitor->import_ops->notify(monitor, base, size);
}

/* libfabric calls this when a provider opens its first cache. The TCP providers never do. */
static int start(struct fid_mem_monitor *monitor)
{
    started = mca_btl_fabric_hook_memory()
              && ompi.opal_mem_hooks_register_release(notify, monitor) == ABI_SUCCESS;
    return started ? 0 : -FI_ENOSYS;
}

static void stop(struct fid_mem_monitor *monitor)
{
    (void) monitor;
    (void) ompi.opal_mem_hooks_unregister_release(notify);
    started = false;
}

/* If this returns an error, the provider still registers the memory, but does not cache it. */
static int subscribe(struct fid_mem_monitor *monitor, const void *base, size_t size)
{
    (void) monitor, (void) size;
    return mca_btl_fabric_is_watched(base) ? 0 : -FI_ENOSYS;
}

static void unsubscribe(struct fid_mem_monitor *monitor, const void *base, size_t size)
{
    (void) monitor, (void) base, (void) size;
}

static bool is_valid(struct fid_mem_monitor *monitor, const void *base, size_t size)
{
    (void) monitor, (void) base, (void) size;
    return true;
}

static struct fi_ops_mem_monitor operations = {
    .size = sizeof(operations),
    .start = start,
    .stop = stop,
    .subscribe = subscribe,
    .unsubscribe = unsubscribe,
    .valid = is_valid,
};

static struct fid_mem_monitor exported = {.fid.fclass = FI_CLASS_MEM_MONITOR,
                                          .export_ops = &operations};

/*
 * libfabric must already be initialised, because initialising picks a monitor in place of any that
 * was imported. The import fails if libfabric is already using a monitor, for which another
 * component is then responsible.
 */
void mca_btl_fabric_monitor_open(void)
{
    if (!imported && *ompi.opal_leave_pinned != 0 && getenv(MONITOR_VARIABLE) == NULL) {
        imported = fi_import(FI_VERSION(1, 17), "mr_cache", NULL, 0, 0, &exported.fid, NULL) == 0;
    }
}

/* Keeps the monitor if libfabric still uses it, as another component's domains may outlast ours. */
void mca_btl_fabric_monitor_close(void)
{
    if (started) {
        return;
    }
    if (imported) {
        (void) fi_close(&exported.fid);
        imported = false;
    }
    if (hooked) {
        (void) ompi.mca_base_framework_close(ompi.opal_memory_base_framework);
        hooked = false;
    }
}
