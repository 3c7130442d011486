/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The model of the collectives. It finds each unit by plain arithmetic, and shares no code with the
 * real ones.
 */
#include "test/unit/coll/model.h"

#include "btl_fabric/util/basics.h"
#include "test/unit/unit.h"

enum {
    BLANK = 0xa5,
    MARGIN = 64,
    /* An item with gaps holds the bytes 2, 3, 4, 8, 9, 10 and 14 of each 17. */
    GAPPED_SIZE = 7,
    GAPPED_EXTENT = 17,
};

static const struct fab_run gapped_runs[] = {{.start = 2, .stride = 6, .length = 3, .count = 2},
                                             {.start = 14, .length = 1, .count = 1}};
static const int gapped_offsets[GAPPED_SIZE] = {2, 3, 4, 8, 9, 10, 14};

struct buffer_model {
    uint8_t *memory;
    uint8_t *expected;
    size_t size;
    int64_t origin; /* where the buffer's address is within the memory */
    bool has_gaps;
    struct fab_unit unit;
};

static int64_t offset_of(const struct buffer_model *buffer, int64_t index)
{
    int64_t within = (index % GAPPED_SIZE + GAPPED_SIZE) % GAPPED_SIZE;

    if (buffer->has_gaps) {
        return (index - within) / GAPPED_SIZE * GAPPED_EXTENT + gapped_offsets[within];
    }
    return buffer->unit.first_byte + index * buffer->unit.extent;
}

static struct fab_coll_buffer open_buffer(struct buffer_model *buffer, struct fab_unit unit,
                                          struct fab_block range, bool has_gaps)
{
    struct fab_coll_buffer described = {0};
    int64_t first;
    int64_t last;

    *buffer = (struct buffer_model){.has_gaps = has_gaps, .unit = unit};
    first = offset_of(buffer, range.offset);
    last = offset_of(buffer, range.offset + (int64_t) range.length);
    buffer->origin = MARGIN - (first < last ? first : last);
    buffer->size = (size_t) llabs(last - first) + 2 * (size_t) MARGIN;
    buffer->memory = memset(malloc(buffer->size), BLANK, buffer->size);
    buffer->expected = memset(malloc(buffer->size), BLANK, buffer->size);
    described.address = (uintptr_t) buffer->memory + (uint64_t) buffer->origin;
    if (has_gaps) {
        described.item = (struct fab_layout){.runs = gapped_runs, .run_count = 2, .extent = 17};
    }
    return described;
}

static void store(const struct buffer_model *buffer, uint8_t *memory, int64_t index, word number)
{
    uint8_t *place = memory + buffer->origin + offset_of(buffer, index);

    if (buffer->unit.size == 1) {
        *place = (uint8_t) number;
    } else {
        memcpy(place, &number, sizeof(number));
    }
}

/* What a rank contributes at an index. Its sum over the ranks has a closed form. */
static word term(uint32_t rank, size_t index)
{
    word mixed = (word) (index * 0x9e3779b1U >> 11);

    return (2 * mixed + 1) * (rank + 1) + (word) index;
}

static word sum_of_terms(uint32_t ranks, size_t index)
{
    word mixed = (word) (index * 0x9e3779b1U >> 11);

    return (2 * mixed + 1) * (word) ((uint64_t) ranks * (ranks + 1) / 2) + ranks * (word) index;
}

static void give(const struct buffer_model *buffer, int64_t offset, size_t length, uint32_t rank)
{
    for (size_t i = 0; i < length; i++) {
        store(buffer, buffer->memory, offset + (int64_t) i, term(rank, i));
        store(buffer, buffer->expected, offset + (int64_t) i, term(rank, i));
    }
}

static void expect_terms(const struct buffer_model *buffer, struct fab_block to, uint32_t rank,
                         size_t first)
{
    for (size_t i = 0; i < to.length; i++) {
        store(buffer, buffer->expected, to.offset + (int64_t) i, term(rank, first + i));
    }
}

static void expect_sums(const struct buffer_model *buffer, struct fab_block from, uint32_t ranks)
{
    for (size_t i = 0; i < from.length; i++) {
        store(buffer, buffer->expected, (int64_t) i, sum_of_terms(ranks, (size_t) from.offset + i));
    }
}

static bool reduces(enum fab_coll_kind kind)
{
    return kind >= FAB_REDUCE && kind <= FAB_REDUCE_SCATTER_BLOCK;
}

static bool scatters(enum fab_coll_kind kind)
{
    return kind == FAB_REDUCE_SCATTER || kind == FAB_REDUCE_SCATTER_BLOCK;
}

static bool chance(const struct request *request, unsigned percent)
{
    return request->dice != NULL && dice_chance(request->dice, percent);
}

static void fill(const struct model *model, uint32_t rank)
{
    const struct fab_coll_call *call = &model->calls[rank];
    const struct buffer_model *output = &model->outputs[rank];
    struct fab_block whole = {.length = call->length};
    uint32_t ranks = call->placement->ranks;

    if (call->kind == FAB_ALLGATHER || call->kind == FAB_ALLGATHERV) {
        give(output, model->blocks[rank].offset, model->blocks[rank].length, rank);
    } else if (call->kind != FAB_BCAST || rank == call->root) {
        give(call->in_place || call->kind == FAB_BCAST ? output : &model->inputs[rank], 0,
             call->length, rank);
    }
    if (call->kind == FAB_BCAST) {
        expect_terms(output, whole, call->root, 0);
    } else if (reduces(call->kind) && (call->kind != FAB_REDUCE || rank == call->root)) {
        expect_sums(output, scatters(call->kind) ? model->blocks[rank] : whole, ranks);
    }
    for (uint32_t source = 0; call->kind >= FAB_ALLGATHER && source < ranks; source++) {
        expect_terms(output, model->blocks[source], source,
                     call->kind == FAB_ALLTOALL ? (size_t) model->blocks[rank].offset : 0);
    }
}

/* Returns the range that the blocks span, and their total length as its `start`. */
static struct fab_block draw_blocks(const struct request *request, struct fab_block *blocks)
{
    uint32_t ranks = request->placement->ranks;
    bool is_gather = request->kind == FAB_ALLGATHERV;
    bool is_uneven = (is_gather || request->kind == FAB_REDUCE_SCATTER) && request->dice != NULL;
    bool is_reversed = is_gather && chance(request, 30);
    unsigned empty_percent = chance(request, 30) ? 80 : 10;
    struct fab_block all = {.offset = is_gather && chance(request, 50) ? -1000 : 0};

    for (uint32_t i = 0; i < ranks; i++) {
        struct fab_block *block = &blocks[is_reversed ? ranks - 1 - i : i];

        all.length += is_gather && chance(request, 20) ? 5 : 0;
        block->offset = all.offset + (int64_t) all.length;
        block->length = !is_uneven ? request->length
                        : chance(request, empty_percent)
                            ? 0
                            : dice_below(request->dice, 2 * request->length + 1);
        all.length += block->length;
        all.start += block->length;
    }
    return all;
}

static struct fab_unit draw_unit(const struct request *request)
{
    struct fab_unit unit = {sizeof(word), sizeof(word), 0, sizeof(word)};

    if (!reduces(request->kind)) {
        return (struct fab_unit){1, 1, 0, 1};
    }
    if (chance(request, 30)) {
        unit.extent = chance(request, 50) ? 12 : -8;
        unit.first_byte = chance(request, 50) ? 4000 : -4;
    }
    return unit;
}

static struct fab_block *blocks_by_position(const struct model *model,
                                            const struct fab_placement *placement)
{
    struct fab_block *blocks = calloc(placement->ranks, sizeof(*blocks));

    for (uint32_t rank = 0; rank < placement->ranks; rank++) {
        blocks[placement->position_of[rank]] = model->blocks[rank];
    }
    return blocks;
}

struct model model_open(struct request request)
{
    uint32_t ranks = request.placement->ranks;
    struct model model = {calloc(ranks, sizeof(*model.calls)), calloc(ranks, sizeof(*model.inputs)),
                          calloc(ranks, sizeof(*model.outputs)),
                          calloc(ranks, sizeof(*model.blocks))};
    struct fab_block all = {.length = request.length, .start = request.length};
    struct fab_coll_call shared = {.kind = request.kind,
                                   .placement = request.placement,
                                   .unit = draw_unit(&request),
                                   .root = request.dice ? dice_below(request.dice, ranks) : 0};

    if (request.kind >= FAB_REDUCE_SCATTER) {
        all = draw_blocks(&request, model.blocks);
    }
    shared.length = all.start;
    if (request.kind == FAB_REDUCE_SCATTER || request.kind == FAB_ALLGATHERV) {
        shared.blocks = blocks_by_position(&model, request.placement);
    }
    for (uint32_t rank = 0; rank < ranks; rank++) {
        struct fab_coll_call *call = &model.calls[rank];
        bool may_have_gaps = !reduces(request.kind) && request.kind != FAB_BARRIER;
        bool has_input = reduces(request.kind) || request.kind == FAB_ALLTOALL;

        *call = shared;
        call->rank = rank;
        call->in_place = chance(&request, 30) && (request.kind != FAB_REDUCE || rank == call->root);
        call->input = open_buffer(&model.inputs[rank], call->unit,
                                  has_input && !call->in_place ? all : (struct fab_block){0},
                                  may_have_gaps && chance(&request, 25));
        call->output = open_buffer(&model.outputs[rank], call->unit,
                                   scatters(request.kind) && !call->in_place
                                       ? (struct fab_block){.length = model.blocks[rank].length}
                                       : all,
                                   may_have_gaps && chance(&request, 25));
        fill(&model, rank);
    }
    return model;
}

static void check_buffer(const struct buffer_model *buffer, uint32_t rank, const char *name)
{
    if (memcmp(buffer->memory, buffer->expected, buffer->size) != 0) {
        fail_msg("the %s of rank %u is wrong", name, rank);
    }
}

void model_check(const struct model *model)
{
    for (uint32_t rank = 0; rank < model->calls->placement->ranks; rank++) {
        const struct fab_coll_call *call = &model->calls[rank];
        const struct buffer_model *output = &model->outputs[rank];

        /* After an in-place reduce-scatter, MPI leaves the buffer undefined beyond the result. */
        for (size_t i = model->blocks[rank].length;
             scatters(call->kind) && call->in_place && i < call->length; i++) {
            store(output, output->memory, (int64_t) i, 0);
            store(output, output->expected, (int64_t) i, 0);
        }
        check_buffer(&model->inputs[rank], rank, "input");
        check_buffer(output, rank, "output");
    }
}

uint64_t model_digest(const struct model *model, uint32_t rank)
{
    uint64_t hash = 0;

    for (size_t i = 0; i < model->outputs[rank].size; i++) {
        hash = (hash ^ model->outputs[rank].memory[i]) * 0x100000001b3U;
    }
    return hash;
}

void model_close(struct model *model)
{
    for (uint32_t rank = 0; rank < model->calls->placement->ranks; rank++) {
        free(model->inputs[rank].memory);
        free(model->inputs[rank].expected);
        free(model->outputs[rank].memory);
        free(model->outputs[rank].expected);
    }
    free(model->calls->blocks);
    free(model->calls);
    free(model->inputs);
    free(model->outputs);
    free(model->blocks);
}
