/* SPDX-License-Identifier: BSD-3-Clause */
/* Flattens a datatype with a convertor, and merges its blocks into runs. */
#include "mca/layout.h"

#include <stdlib.h>

#include "btl_fabric/util/basics.h"
#include "mca/abi/mpi.h"
#include "mca/abi/symbols.h"

enum {
    BLOCKS_PER_CALL = 64 /* the blocks are on the stack, which may be small */
};

struct builder {
    struct runs *runs;
    struct fab_run last; /* the run being extended, which is not yet in `runs` */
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

/* Consecutive blocks with the same length and a constant stride are merged into one run. */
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

static bool add_blocks(struct builder *builder, struct abi_convertor *convertor)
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

/* Flattens one item of `type`. Returns the number of runs, or 0 if out of memory. */
static size_t flatten(const struct abi_datatype *type, struct runs *runs)
{
    struct abi_convertor *convertor =
        ompi.opal_convertor_create((int32_t) *ompi.opal_local_arch, 0);
    struct builder builder = {.runs = runs};
    bool built;

    if (convertor == NULL) {
        return 0;
    }
    convertor->flags |= ABI_LEAVE_DEVICE_ALONE;
    built = ompi.opal_convertor_prepare_for_send(convertor, type, 1, NULL) == ABI_SUCCESS
            && add_blocks(&builder, convertor);
    abi_delete(convertor, ompi.opal_convertor_t_class);
    runs->only = builder.last;
    return built && (builder.count == 0 || keep_last(&builder)) ? fab_max(builder.count, 1) : 0;
}

bool mca_btl_fabric_lay_out(const struct buffer *buffer, struct runs *runs,
                            struct fab_layout *layout)
{
    const struct abi_datatype *type = mca_btl_fabric_opal_datatype(buffer->type);
    struct fab_run *only = &runs->only;

    *layout = (struct fab_layout){.base = (uintptr_t) buffer->base,
                                  .runs = only,
                                  .run_count = 1,
                                  .extent = type->upper_bound - type->lower_bound,
                                  .repeats = buffer->count};
    if (FAB_LIKELY(type->flags & ABI_ITEM_IS_CONTIGUOUS)) {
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
