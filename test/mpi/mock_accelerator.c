/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A mock device, whose memory the processor cannot access. For Open MPI 5 this is an accelerator
 * component. Open MPI 4.1 has no such framework: there it is preloaded, and stands in for the
 * functions of a build with CUDA.
 */
#include "opal_config.h"

#include <string.h>
#include <sys/mman.h>

#include "test/mpi/mock_accelerator.h"

struct mock_device mock_device = {.size = 16 << 20};

static bool on_device(const void *address)
{
    return (uintptr_t) address - (uintptr_t) mock_device.unreadable < mock_device.size;
}

static void *reachable(const void *address)
{
    if (!on_device(address)) {
        return (void *) address;
    }
    return mock_device.contents + ((const uint8_t *) address - mock_device.unreadable);
}

static void *map(int protection)
{
    return mmap(NULL, mock_device.size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static bool map_device(void)
{
    mock_device.unreadable = map(PROT_NONE);
    mock_device.contents = map(PROT_READ | PROT_WRITE);
    return mock_device.unreadable != MAP_FAILED && mock_device.contents != MAP_FAILED;
}

#if OPAL_MAJOR_VERSION < 5

bool opal_cuda_check_bufs(char *one, char *another);
void *opal_cuda_memcpy_sync(void *to, const void *from, size_t size);

__attribute__((constructor)) static void start(void)
{
    (void) map_device();
}

bool opal_cuda_check_bufs(char *one, char *another)
{
    return on_device(one) || on_device(another);
}

void *opal_cuda_memcpy_sync(void *to, const void *from, size_t size)
{
    memmove(reachable(to), reachable(from), size);
    return to;
}

#else

#include "opal/constants.h"
#include "opal/mca/accelerator/accelerator.h"

static int check_address(const void *address, int *device, uint64_t *flags)
{
    *device = on_device(address) ? 0 : MCA_ACCELERATOR_NO_DEVICE_ID;
    *flags = 0;
    return on_device(address);
}

/* The functions below take devices, streams and directions, which the mock does not need. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

static int copy(int to_device, int from_device, void *to, const void *from, size_t size,
                opal_accelerator_transfer_type_t direction)
{
    memmove(reachable(to), reachable(from), size);
    return OPAL_SUCCESS;
}

static int copy_on_stream(int to_device, int from_device, void *to, const void *from, size_t size,
                          opal_accelerator_stream_t *stream,
                          opal_accelerator_transfer_type_t direction)
{
    return copy(to_device, from_device, to, from, size, direction);
}

static int create_stream(int device, opal_accelerator_stream_t **stream)
{
    *stream = OBJ_NEW(opal_accelerator_stream_t);
    return OPAL_SUCCESS;
}

#if OPAL_MAJOR_VERSION >= 6
static void name_memory(ompi_memkind_t *kind)
{
    *kind = (ompi_memkind_t){.im_name = strdup("mock"), .im_no_restrictors = true};
}

static int create_event(int device, opal_accelerator_event_t **event, bool shared)
#else
static int create_event(int device, opal_accelerator_event_t **event)
#endif
{
    *event = OBJ_NEW(opal_accelerator_event_t);
    return OPAL_SUCCESS;
}

/* Copies finish at once, so every event has already happened. */
static int record_event(int device, opal_accelerator_event_t *event,
                        opal_accelerator_stream_t *stream)
{
    return OPAL_SUCCESS;
}

static int query_event(int device, opal_accelerator_event_t *event)
{
    return OPAL_SUCCESS;
}

static int register_host_memory(int device, void *address, size_t size)
{
    return OPAL_SUCCESS;
}

static int unregister_host_memory(int device, void *address)
{
    return OPAL_SUCCESS;
}

static int get_device(int *device)
{
    *device = 0;
    return OPAL_SUCCESS;
}

static int get_pci_address(int device, opal_accelerator_pci_attr_t *address)
{
    return OPAL_ERR_NOT_IMPLEMENTED;
}

static opal_accelerator_base_module_t module = {
    .check_addr = check_address,
    .create_stream = create_stream,
    .create_event = create_event,
    .record_event = record_event,
    .query_event = query_event,
    .mem_copy_async = copy_on_stream,
    .mem_copy = copy,
    .mem_move = copy,
    .host_register = register_host_memory,
    .host_unregister = unregister_host_memory,
    .get_device = get_device,
    .get_device_pci_attr = get_pci_address,
#if OPAL_MAJOR_VERSION >= 6
    .get_memkind = name_memory,
#endif
};

static opal_accelerator_base_module_t *start(void)
{
    return map_device() ? &module : NULL;
}

static void stop(opal_accelerator_base_module_t *stopped)
{
    munmap(mock_device.unreadable, mock_device.size);
    munmap(mock_device.contents, mock_device.size);
}

opal_accelerator_base_component_t mca_accelerator_mock_component = {
    .base_version = {OPAL_ACCELERATOR_BASE_VERSION_1_0_0, .mca_component_name = "mock"},
    .accelerator_init = start,
    .accelerator_finalize = stop,
};

#endif
