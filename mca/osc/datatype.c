/* SPDX-License-Identifier: BSD-3-Clause */
/* The origin flattens all datatypes, so that a target needs nothing of MPI to serve it. */
#include "mca/osc/datatype.h"

#include <limits.h>
#include <stdlib.h>

#include "btl_fabric/util/basics.h"
#include "btl_fabric/util/list.h"
#include "mca/host/mpi.h"
#include "mca/host/symbols.h"

/* Layouts */

enum {
    BLOCKS_PER_CALL = 64 /* they lie on the stack, which may be small */
};

struct builder {
    struct runs *runs;
    struct fab_run last; /* not yet among them */
    size_t count;
    size_t room;
};

static bool keep_last(struct builder *builder)
{
    if (builder->count == builder->room) {
        size_t room = 2 * builder->room + 16;
        struct fab_run *larger = reallocarray(builder->runs->several, room, sizeof(*larger));

        if (larger == NULL) {
            return false;
        }
        builder->runs->several = larger;
        builder->room = room;
    }
    builder->runs->several[builder->count++] = builder->last;
    return true;
}

/* Blocks of one length, at even steps, become one run. */
static bool add_block(struct builder *builder, uint64_t start, uint64_t length)
{
    struct fab_run *last = &builder->last;

    if (last->count == 1 && last->length == length) {
        last->stride = (int64_t) (start - last->start);
    }
    if (last->length == length && start == last->start + last->count * (uint64_t) last->stride) {
        last->count++;
        return true;
    }
    if (last->count > 0 && !keep_last(builder)) {
        return false;
    }
    *last = (struct fab_run){.start = start, .length = length, .count = 1};
    return true;
}

static bool add_blocks(struct builder *builder, struct host_convertor *convertor)
{
    struct iovec blocks[BLOCKS_PER_CALL];

    for (bool done = false; !done;) {
        uint32_t count = BLOCKS_PER_CALL;
        size_t length;

        done = mpi.opal_convertor_raw(convertor, blocks, &count, &length) != 0;
        for (uint32_t i = 0; i < count; i++) {
            if (blocks[i].iov_len > 0
                && !add_block(builder, (uintptr_t) blocks[i].iov_base, blocks[i].iov_len)) {
                return false;
            }
        }
    }
    return true;
}

/* Flattens one item. Returns the number of runs, or 0 for want of memory. */
static size_t flatten(const struct host_datatype *type, struct runs *runs)
{
    struct host_convertor *convertor =
        ompi.opal_convertor_create((int32_t) *ompi.opal_local_arch, 0);
    struct builder builder = {.runs = runs};
    bool built;

    if (convertor == NULL) {
        return 0;
    }
    convertor->flags |= HOST_LEAVE_DEVICE_ALONE;
    built = ompi.opal_convertor_prepare_for_send(convertor, type, 1, NULL) == HOST_SUCCESS
            && add_blocks(&builder, convertor);
    host_delete(convertor, ompi.opal_convertor_t_class);
    runs->only = builder.last;
    return built && (builder.count == 0 || keep_last(&builder)) ? fab_max(builder.count, 1) : 0;
}

bool mca_osc_fabric_lay_out(const struct buffer *buffer, struct runs *runs,
                            struct fab_layout *layout)
{
    const struct host_datatype *type = mca_osc_fabric_shape(buffer->type);
    struct fab_run *only = &runs->only;

    *layout = (struct fab_layout){.base = (uintptr_t) buffer->base,
                                  .runs = only,
                                  .run_count = 1,
                                  .extent = type->upper_bound - type->lower_bound,
                                  .repeats = buffer->count};
    if (FAB_LIKELY(type->flags & HOST_ITEM_IS_CONTIGUOUS)) {
        *only = (struct fab_run){
            .start = (uint64_t) type->first_byte, .length = type->size, .count = 1};
    } else if ((layout->run_count = flatten(type, runs)) != 1) {
        layout->runs = runs->several;
        return layout->run_count > 0;
    }
    if (only->count == 1) {
        only->stride = layout->extent;
        only->count = layout->repeats;
        layout->repeats = 1;
    }
    if (only->stride == (int64_t) only->length) {
        only->length *= only->count;
        only->count = 1;
    }
    return true;
}

/* Elements */

/* Types of one family differ in size, which for Fortran's is the compiler's choice. */
enum family {
    SIGNED,
    UNSIGNED,
    REAL,
    COMPLEX,
    QUAD,
    INTEGER_PAIR,
    REAL_AND_INT,
    REAL_PAIR,
};

/* clang-format off */
static const struct {
    enum family family;
    unsigned size;
    enum fab_element element;
} members[] = {
    {SIGNED, 1, FAB_INT8}, {SIGNED, 2, FAB_INT16}, {SIGNED, 4, FAB_INT32}, {SIGNED, 8, FAB_INT64},
    {SIGNED, 16, FAB_INT128},
    {UNSIGNED, 1, FAB_UINT8}, {UNSIGNED, 2, FAB_UINT16}, {UNSIGNED, 4, FAB_UINT32},
    {UNSIGNED, 8, FAB_UINT64},
    {REAL, 4, FAB_FLOAT}, {REAL, 8, FAB_DOUBLE}, {REAL, sizeof(long double), FAB_LONG_DOUBLE},
    {COMPLEX, 8, FAB_FLOAT_COMPLEX}, {COMPLEX, 16, FAB_DOUBLE_COMPLEX},
    {COMPLEX, 2 * sizeof(long double), FAB_LONG_DOUBLE_COMPLEX},
    {QUAD, 16, FAB_QUAD}, {QUAD, 32, FAB_QUAD_COMPLEX},
    {INTEGER_PAIR, 6, FAB_INT16_AND_INT32}, {INTEGER_PAIR, 8, FAB_INT32_AND_INT32},
    {INTEGER_PAIR, 12, FAB_INT64_AND_INT32}, {INTEGER_PAIR, 16, FAB_INT64_AND_INT64},
    {REAL_AND_INT, 8, FAB_FLOAT_AND_INT32}, {REAL_AND_INT, 12, FAB_DOUBLE_AND_INT32},
    {REAL_AND_INT, sizeof(long double) + 4, FAB_LONG_DOUBLE_AND_INT32},
    {REAL_PAIR, 8, FAB_FLOAT_AND_FLOAT}, {REAL_PAIR, 16, FAB_DOUBLE_AND_DOUBLE},
};

/* By the names of their symbols, and the commonest first. */
static const struct {
    const char *name;
    enum family family;
} names[] = {
    {"double", REAL}, {"long", SIGNED}, {"int", SIGNED}, {"int64_t", SIGNED},
    {"uint64_t", UNSIGNED}, {"long_long_int", SIGNED}, {"float", REAL}, {"dblprec", REAL},
    {"integer", SIGNED}, {"unsigned_long", UNSIGNED}, {"unsigned", UNSIGNED},
    {"char", CHAR_MIN < 0 ? SIGNED : UNSIGNED}, {"byte", UNSIGNED}, {"signed_char", SIGNED},
    {"unsigned_char", UNSIGNED}, {"character", UNSIGNED}, {"wchar", SIGNED}, {"short", SIGNED},
    {"unsigned_short", UNSIGNED}, {"unsigned_long_long", UNSIGNED}, {"int8_t", SIGNED},
    {"int16_t", SIGNED}, {"int32_t", SIGNED}, {"uint8_t", UNSIGNED}, {"uint16_t", UNSIGNED},
    {"uint32_t", UNSIGNED}, {"aint", SIGNED}, {"offset", SIGNED}, {"count", SIGNED},
    {"integer1", SIGNED}, {"integer2", SIGNED}, {"integer4", SIGNED}, {"integer8", SIGNED},
    {"integer16", SIGNED}, {"c_bool", UNSIGNED}, {"cxx_bool", UNSIGNED}, {"logical", UNSIGNED},
    {"logical1", UNSIGNED}, {"logical2", UNSIGNED}, {"logical4", UNSIGNED}, {"logical8", UNSIGNED},
    {"long_double", REAL}, {"real", REAL}, {"real4", REAL}, {"real8", REAL}, {"real16", QUAD},
    {"c_float_complex", COMPLEX}, {"c_complex", COMPLEX}, {"c_double_complex", COMPLEX},
    {"c_long_double_complex", COMPLEX}, {"cxx_cplex", COMPLEX}, {"cxx_dblcplex", COMPLEX},
    {"cxx_ldblcplex", COMPLEX}, {"cplex", COMPLEX}, {"dblcplex", COMPLEX}, {"ldblcplex", COMPLEX},
    {"complex8", COMPLEX}, {"complex16", COMPLEX}, {"complex32", QUAD},
    {"2int", INTEGER_PAIR}, {"2integer", INTEGER_PAIR}, {"short_int", INTEGER_PAIR},
    {"long_int", INTEGER_PAIR}, {"float_int", REAL_AND_INT}, {"double_int", REAL_AND_INT},
    {"longdbl_int", REAL_AND_INT}, {"2real", REAL_PAIR}, {"2dblprec", REAL_PAIR},
};
/* clang-format on */

static struct {
    const struct host_mpi_datatype *type; /* NULL where the host lacks it */
    enum fab_element element;
} known[FAB_COUNT(names)];

static enum fab_element member_of(enum family family, size_t size)
{
    for (size_t i = 0; i < FAB_COUNT(members); i++) {
        if (members[i].family == family && members[i].size == size) {
            return members[i].element;
        }
    }
    return FAB_ELEMENT_COUNT;
}

static void find_types(void)
{
    for (size_t i = 0; i < FAB_COUNT(names); i++) {
        known[i].type = host_predefined_type(names[i].name);
        if (known[i].type != NULL) {
            known[i].element =
                member_of(names[i].family, mca_osc_fabric_shape(known[i].type)->size);
        }
    }
}

void mca_osc_fabric_find_types(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    (void) pthread_once(&once, find_types);
}

enum fab_element mca_osc_fabric_element_of(const struct host_mpi_datatype *type)
{
    const struct host_datatype *shape = mca_osc_fabric_shape(type);

    for (size_t i = 0; i < FAB_COUNT(known); i++) {
        if (known[i].type == type) {
            return known[i].element;
        }
    }
    /* MPI_Type_create_f90_real and its like return predefined copies. */
    for (size_t i = 0; i < FAB_COUNT(known); i++) {
        const struct host_datatype *other = mca_osc_fabric_shape(known[i].type);

        if (other != NULL && other->basics == shape->basics && other->size == shape->size) {
            return known[i].element;
        }
    }
    return FAB_ELEMENT_COUNT;
}
