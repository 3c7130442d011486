/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds the datatypes, and lays out the expected bytes without the help of MPI. */
#include "test/mpi/scenarios/shapes.h"

enum {
    PIECES = 3,
    UNIT_EXTENT = SHAPE_UNIT * SHAPE_SPREAD
};

/* Where the pieces of one unit lie, in the order in which they travel. */
static const struct layout {
    int length[PIECES];
    int offset[PIECES];
} layouts[SHAPES] = {
    [STRIDED] = {{16, 16, 16}, {0, 32, 64}},
    [INDEXED] = {{7, 40, 1}, {80, 3, 50}},
    [STRUCT] = {{5, 3, 40}, {1, 9, 48}},
    [ABSOLUTE] = {{16, 16, 16}, {0, 32, 64}},
};

static MPI_Datatype unit_type(enum shape shape)
{
    const struct layout *layout = &layouts[shape];
    MPI_Datatype pieces = MPI_DATATYPE_NULL;
    MPI_Datatype unit = MPI_DATATYPE_NULL;

    if (shape == INDEXED) {
        MPI_Type_indexed(PIECES, layout->length, layout->offset, MPI_BYTE, &pieces);
    } else {
        const MPI_Aint offsets[] = {layout->offset[0], layout->offset[1], layout->offset[2]};
        const MPI_Datatype members[] = {MPI_BYTE, MPI_BYTE, MPI_BYTE};

        MPI_Type_create_struct(PIECES, layout->length, offsets, members, &pieces);
    }
    MPI_Type_create_resized(pieces, 0, UNIT_EXTENT, &unit);
    MPI_Type_free(&pieces);
    return unit;
}

MPI_Datatype shape_type(enum shape shape, size_t size)
{
    const struct layout *strided = &layouts[STRIDED];
    int units = (int) (size / SHAPE_UNIT);
    MPI_Datatype type = MPI_DATATYPE_NULL;

    if (shape == CONTIGUOUS) {
        MPI_Type_contiguous((int) size, MPI_BYTE, &type);
    } else if (shape == STRIDED) {
        MPI_Type_vector(units * PIECES, strided->length[0], strided->offset[1], MPI_BYTE, &type);
    } else {
        MPI_Datatype unit = unit_type(shape);

        MPI_Type_contiguous(units, unit, &type);
        MPI_Type_free(&unit);
    }
    MPI_Type_commit(&type);
    return type;
}

static MPI_Datatype absolute_type(const void *memory, size_t size)
{
    MPI_Datatype relative = shape_type(STRIDED, size);
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Aint address = 0;

    MPI_Get_address(memory, &address);
    MPI_Type_create_hindexed_block(1, 1, &address, relative, &type);
    MPI_Type_commit(&type);
    MPI_Type_free(&relative);
    return type;
}

static void lay_out(uint8_t *memory, enum shape shape, size_t size, uint64_t seed)
{
    if (shape == CONTIGUOUS) {
        pattern_fill(memory, size, seed);
        return;
    }
    const struct layout *layout = &layouts[shape];
    struct buffer packed = buffer_filled(size, seed);

    for (size_t done = 0; done < size; memory += UNIT_EXTENT) {
        for (int i = 0; i < PIECES; i++) {
            memcpy(memory + layout->offset[i], packed.data + done, (size_t) layout->length[i]);
            done += (size_t) layout->length[i];
        }
    }
    buffer_free(packed);
}

void shape_check(const void *memory, enum shape shape, size_t size, uint64_t seed)
{
    struct buffer expected = buffer_blank(SHAPE_SPREAD * size);

    lay_out(expected.data, shape, size, seed);
    same_check(memory, expected.data, expected.size);
    buffer_free(expected);
}

struct shaped shaped_blank(enum shape shape, size_t size)
{
    struct buffer buffer = buffer_blank(SHAPE_SPREAD * size);

    if (shape == ABSOLUTE) {
        return (struct shaped){buffer, shape, size, MPI_BOTTOM, absolute_type(buffer.data, size)};
    }
    return (struct shaped){buffer, shape, size, buffer.data, shape_type(shape, size)};
}

struct shaped shaped_filled(enum shape shape, size_t size, uint64_t seed)
{
    struct shaped shaped = shaped_blank(shape, size);

    lay_out(shaped.buffer.data, shape, size, seed);
    return shaped;
}

void shaped_consume(struct shaped *shaped, uint64_t seed)
{
    shape_check(shaped->buffer.data, shaped->shape, shaped->size, seed);
    buffer_free(shaped->buffer);
    MPI_Type_free(&shaped->type);
}
