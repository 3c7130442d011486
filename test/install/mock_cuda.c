/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * As much of a CUDA driver as Open MPI needs to use one device, whose memory the processor cannot
 * touch. It is preloaded under the driver's name. A function that ignores arguments omits them.
 */
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

#include "test/mpi/mock_accelerator.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum {
    SUCCESS = 0,
    NOT_SUPPORTED = 801,
    ASKS_FOR_CONTEXT = 1,
    ASKS_FOR_MEMORY_TYPE = 2,
    DEVICE_MEMORY = 2,
};

struct mock_device mock_device = {.size = 16 << 20};

__attribute__((constructor)) static void map_device(void)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS;

    mock_device.unreadable = mmap(NULL, mock_device.size, PROT_NONE, flags, -1, 0);
    mock_device.contents = mmap(NULL, mock_device.size, PROT_READ | PROT_WRITE, flags, -1, 0);
}

static bool on_device(const uint8_t *address)
{
    return (uintptr_t) address - (uintptr_t) mock_device.unreadable < mock_device.size;
}

static uint8_t *reachable(uint8_t *address)
{
    return on_device(address) ? mock_device.contents + (address - mock_device.unreadable) : address;
}

int cuPointerGetAttributes(unsigned count, const int *questions, void **answers, uint8_t *address)
{
    for (unsigned i = 0; i < count; i++) {
        if (questions[i] == ASKS_FOR_CONTEXT) {
            *(void **) answers[i] = &mock_device;
        } else if (questions[i] == ASKS_FOR_MEMORY_TYPE && on_device(address)) {
            *(unsigned *) answers[i] = DEVICE_MEMORY;
        }
    }
    return SUCCESS;
}

int cuMemGetAddressRange_v2(void **base, size_t *size)
{
    *base = mock_device.unreadable;
    *size = mock_device.size;
    return SUCCESS;
}

int cuMemcpy(uint8_t *to, uint8_t *from, size_t size)
{
    memmove(reachable(to), reachable(from), size);
    return SUCCESS;
}

/*
 * The copy finishes at once, so every stream is always idle, and every event has already happened.
 */
int cuMemcpyAsync(uint8_t *to, uint8_t *from, size_t size)
{
    return cuMemcpy(to, from, size);
}

#define GIVES(name, type, value) \
    int name(type(*answer))      \
    {                            \
        *answer = (value);       \
        return SUCCESS;          \
    }

#define RETURNS(name, status) \
    int name(void)            \
    {                         \
        return (status);      \
    }

GIVES(cuCtxGetCurrent, void *, &mock_device)
GIVES(cuCtxGetDevice, int, 0)
GIVES(cuDeviceGet, int, 0)
GIVES(cuDeviceGetCount, int, 1)
GIVES(cuEventCreate, void *, &mock_device)
GIVES(cuStreamCreate, void *, &mock_device)

RETURNS(cuCtxPopCurrent_v2, SUCCESS)
RETURNS(cuCtxPushCurrent_v2, SUCCESS)
RETURNS(cuCtxSetCurrent, SUCCESS)
RETURNS(cuEventDestroy_v2, SUCCESS)
RETURNS(cuEventQuery, SUCCESS)
RETURNS(cuEventRecord, SUCCESS)
RETURNS(cuEventSynchronize, SUCCESS)
RETURNS(cuMemHostRegister_v2, SUCCESS)
RETURNS(cuMemHostUnregister, SUCCESS)
RETURNS(cuPointerSetAttribute, SUCCESS)
RETURNS(cuStreamDestroy_v2, SUCCESS)
RETURNS(cuStreamSynchronize, SUCCESS)
RETURNS(cuStreamWaitEvent, SUCCESS)

RETURNS(cuDeviceCanAccessPeer, NOT_SUPPORTED)
RETURNS(cuDeviceGetAttribute, NOT_SUPPORTED)
RETURNS(cuDeviceGetPCIBusId, NOT_SUPPORTED)
RETURNS(cuDevicePrimaryCtxGetState, NOT_SUPPORTED)
RETURNS(cuDevicePrimaryCtxRetain, NOT_SUPPORTED)
RETURNS(cuIpcCloseMemHandle, NOT_SUPPORTED)
RETURNS(cuIpcGetEventHandle, NOT_SUPPORTED)
RETURNS(cuIpcGetMemHandle, NOT_SUPPORTED)
RETURNS(cuIpcOpenEventHandle, NOT_SUPPORTED)
RETURNS(cuIpcOpenMemHandle, NOT_SUPPORTED)
RETURNS(cuMemAlloc_v2, NOT_SUPPORTED)
RETURNS(cuMemFree_v2, NOT_SUPPORTED)
RETURNS(cuMemGetAccess, NOT_SUPPORTED)
RETURNS(cuMemGetAllocationPropertiesFromHandle, NOT_SUPPORTED)
RETURNS(cuMemPoolGetAccess, NOT_SUPPORTED)
RETURNS(cuMemRelease, NOT_SUPPORTED)
RETURNS(cuMemRetainAllocationHandle, NOT_SUPPORTED)
RETURNS(cuPointerGetAttribute, NOT_SUPPORTED)
