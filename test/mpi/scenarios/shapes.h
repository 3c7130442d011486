/* SPDX-License-Identifier: BSD-3-Clause */
/* Buffers whose pattern is laid out by a derived datatype, with gaps that must stay blank. */
#ifndef TEST_SHAPES_H
#define TEST_SHAPES_H

#include "test/mpi/scenarios/scenario.h"

/* ABSOLUTE holds addresses, for use with MPI_BOTTOM. */
enum shape {
    CONTIGUOUS,
    STRIDED,
    INDEXED,
    STRUCT,
    ABSOLUTE,
    SHAPES
};

/* Sizes are multiples of SHAPE_UNIT. A shape spans at most SHAPE_SPREAD times its size. */
enum {
    SHAPE_UNIT = 48,
    SHAPE_SPREAD = 2
};

struct shaped {
    struct buffer buffer;
    enum shape shape;
    size_t size;
    /* One item of `type` at `address` is the data. */
    void *address;
    MPI_Datatype type;
};

/* A committed type of `size` bytes. Not for ABSOLUTE. */
MPI_Datatype shape_type(enum shape shape, size_t size);

/* Checks the pattern and the gaps in SHAPE_SPREAD * size bytes of memory. */
void shape_check(const void *memory, enum shape shape, size_t size, uint64_t seed);

struct shaped shaped_blank(enum shape shape, size_t size);
struct shaped shaped_filled(enum shape shape, size_t size, uint64_t seed);

/* Checks the pattern and the gaps, then frees the buffer. */
void shaped_consume(struct shaped *shaped, uint64_t seed);

#endif
