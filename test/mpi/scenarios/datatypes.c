/* SPDX-License-Identifier: BSD-3-Clause */
/* Derived datatypes at either end of a message. */
#include "test/mpi/scenarios/shapes.h"

static void send_shaped(const struct pair *pair, enum shape from, enum shape to, size_t size)
{
    uint64_t seed = message_seed(from, to, 0, size);
    struct shaped out = {0};
    MPI_Request request = MPI_REQUEST_NULL;

    describe_step("%zu bytes, shape %d to shape %d, to rank %d", size, from, to, pair->to);
    if (pair->sends) {
        out = shaped_filled(from, size, seed);
        MPI_Isend(out.address, 1, out.type, pair->to, 0, MPI_COMM_WORLD, &request);
        claim(pair->path, ANY_BYTES, size);
    }
    if (pair->receives) {
        struct shaped in = shaped_blank(to, size);

        MPI_Recv(in.address, 1, in.type, pair->from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        shaped_consume(&in, seed);
    }
    if (pair->sends) {
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        shaped_consume(&out, seed);
    }
}

PAIR_SCENARIO(datatypes, TWO_SIDED)
{
    const size_t units[] = {1, 4, 90, 500, 6000};

    for (size_t i = 0; i < COUNT_OF(units); i++) {
        for (enum shape from = 0; from < SHAPES; from++) {
            for (enum shape to = 0; to < SHAPES; to++) {
                send_shaped(pair, from, to, units[i] * SHAPE_UNIT);
            }
        }
    }
}

/* Strided data is packed straight into packets, as long as the send window has room for those. */
PAIR_SCENARIO(zero_copy, TWO_SIDED)
{
    const size_t length = 300 * KIB / SHAPE_UNIT * SHAPE_UNIT;
    bool expected = pair->sends && pair->path == PATH_NETWORK;

    warm_up(pair);
    send_shaped(pair, CONTIGUOUS, STRIDED, length);
    check_path_counter(pair->path, "zero_copy_bytes", 0, 0);
    send_shaped(pair, STRIDED, STRIDED, length);
    check_path_counter(pair->path, "zero_copy_bytes", expected ? length : 0,
                       expected ? length + KIB : 0);
}
