/* SPDX-License-Identifier: BSD-3-Clause */
/* Buffers in the mock accelerator's memory, where any direct access is a segmentation fault. */
#include <dlfcn.h>

#include "test/mpi/mock_accelerator.h"
#include "test/mpi/scenarios/window.h"

enum {
    MARGIN = 4096
};

static const size_t sizes[] = {8, 200, 3000, 20 * KIB, 48 * KIB, 200 * KIB, 2 * MIB + 1};

/* Memory as MPI is given it, and as the test reads and writes it. */
struct place {
    uint8_t *for_mpi;
    uint8_t *for_test;
};

/*
 * Returns a blank place with margins, in one half of the device. Without `on_device`, MPI is given
 * the readable mapping of the same bytes, as host memory.
 */
static struct place place_of(bool on_device, size_t half, size_t size)
{
    const struct mock_device *device = dlsym(RTLD_DEFAULT, "mock_device");

    CHECK(device && device->contents, "the mock accelerator is not loaded");
    size_t offset = half * device->size / 2 + MARGIN;

    memset(device->contents + offset - MARGIN, BLANK, MARGIN + size + MARGIN);
    return (struct place){(on_device ? device->unreadable : device->contents) + offset,
                          device->contents + offset};
}

static void check_place(struct place place, size_t size)
{
    blank_check(place.for_test - MARGIN, MARGIN);
    pattern_check(place.for_test, size, size);
    blank_check(place.for_test + size, MARGIN);
}

static void send_between(const struct pair *pair, start_send_fn *start, size_t size,
                         bool from_device, bool to_device)
{
    struct place out = place_of(from_device, 0, size);
    struct place in = place_of(to_device, 1, size);
    MPI_Request request = MPI_REQUEST_NULL;

    describe_step("%zu bytes to rank %d, from device %d, to device %d", size, pair->to, from_device,
                  to_device);
    if (pair->sends) {
        pattern_fill(out.for_test, size, size);
        start(out.for_mpi, (int) size, MPI_BYTE, pair->to, 0, MPI_COMM_WORLD, &request);
        claim(pair->path, ANY_BYTES, size);
    }
    if (pair->receives) {
        MPI_Recv(in.for_mpi, (int) size, MPI_BYTE, pair->from, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
        check_place(in, size);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

PAIR_SCENARIO(device_messages, TWO_SIDED)
{
    /* Skip Open MPI's own self and sm BTLs, which would dereference the device pointer. */
    if (pair->path == OTHER_BTL && pair->distance != OTHER_HOST) {
        return;
    }
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        start_send_fn *start = i % 2 ? MPI_Issend : MPI_Isend;

        send_between(pair, start, sizes[i / 2], true, false);
        send_between(pair, start, sizes[i / 2], false, true);
        send_between(pair, start, sizes[i / 2], true, true);
    }
}

/* Returns whether MPI took the operation; a refusal is a correct answer too. */
static bool access_with_device(const struct window *window, int target, struct place place,
                               size_t size, bool put)
{
    int count = (int) size;
    int status =
        put ? MPI_Put(place.for_mpi, count, MPI_BYTE, target, 0, count, MPI_BYTE, window->handle)
            : MPI_Get(place.for_mpi, count, MPI_BYTE, target, 0, count, MPI_BYTE, window->handle);

    if (status != MPI_SUCCESS) {
        tell_runner("a device buffer was refused");
        return false;
    }
    CHECK(MPI_Win_flush(target, window->handle) == MPI_SUCCESS, "the flush failed");
    window_claim(window, target, put ? PUT_BYTES : GET_BYTES, size);
    return true;
}

PAIR_SCENARIO(device_origin, ONE_SIDED)
{
    struct window window = window_new(CREATED, sizes[COUNT_OF(sizes) - 1], false);

    MPI_Win_set_errhandler(window.handle, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, window.handle);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct place out = place_of(true, 0, sizes[i]);
        struct place in = place_of(true, 1, sizes[i]);

        describe_step("%zu bytes, rank %d", sizes[i], pair->to);
        pattern_fill(out.for_test, sizes[i], sizes[i]);
        if (job_sum(pair->sends && access_with_device(&window, pair->to, out, sizes[i], true))) {
            pattern_check(window.memory.data, pair->receives ? sizes[i] : 0, sizes[i]);
        }
        pattern_fill(window.memory.data, sizes[i], sizes[i]);
        meet();
        if (pair->sends && access_with_device(&window, pair->to, in, sizes[i], false)) {
            check_place(in, sizes[i]);
        }
        meet();
    }
    MPI_Win_unlock_all(window.handle);
    window_free(&window);
}
