/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Prints the heat map, as one drawing for each quantity. Radio buttons and the style sheet show one
 * drawing at a time.
 */
#include "doctor/heat_map.h"

#include <math.h>
#include <stdlib.h>

#include "doctor/drawing.h"
#include "doctor/summary.h"
#include "doctor/support.h"

enum {
    SHADES = 8,
    DECADES_MAX = 4,    /* the most powers of ten that the shades span */
    NUMBERED_CELLS = 8, /* with up to this many cells across, each has room for its figure */
    LOSSES_LEAST = 3,
};

enum quantity {
    BYTES,
    RATE,
    LOSS,
    QUANTITY_COUNT
};

static const struct {
    const char *name;
    const char *note;
} quantities[QUANTITY_COUNT] = {
    [BYTES] = {"bytes", "Grey: nothing went over fabric."},
    [RATE] = {"rate", "Darker is slower. Grey: too little was timed, or the link is not among a "
                      "rank's eight busiest."},
    [LOSS] = {"loss", "Grey: no losses, or the link is not among the eight that a rank tells of."},
};

static const char *const shades[SHADES] = {"#fdeeb3", "#fcd582", "#f9b04f", "#f08535",
                                           "#dc5a2e", "#b8342f", "#851c37", "#4a1036"};

struct heat {
    enum quantity quantity;
    size_t block; /* ranks in each block */
    size_t count; /* of blocks */
    double least; /* of the shaded range */
    double most;
    double values[FAB_BLOCKS_MAX][FAB_BLOCKS_MAX]; /* from, to */
};

/*
 * A cell shows the worst link between its two blocks of ranks. A rate belongs to the inbound
 * direction, because the rank that reads a transfer times it. Losses belong to the outbound one.
 */
static void add_link(struct heat *heat, size_t own, size_t other,
                     const struct fab_link_status *link)
{
    double *inbound = &heat->values[other][own];
    double *outbound = &heat->values[own][other];

    if (heat->quantity == RATE && rate_of(link) > 0) {
        *inbound = *inbound > 0 ? fmin(*inbound, rate_of(link)) : rate_of(link);
    } else if (heat->quantity == LOSS && link->retransmitted >= LOSSES_LEAST) {
        *outbound = fmax(*outbound, percent((double) link->retransmitted, (double) link->segments));
    }
}

static void measure_heat(struct heat *heat, const struct fab_job *job, enum quantity quantity)
{
    size_t block = fab_block_size(job->size);

    *heat = (struct heat){quantity, block, (job->size + block - 1) / block, .least = INFINITY};
    for (size_t rank = 0; rank < job->size; rank++) {
        const struct fab_transport_status *fabric = &job->ranks[rank].fabric;

        for (size_t other = 0; other < heat->count && quantity == BYTES; other++) {
            heat->values[rank / block][other] += (double) fabric->sent[other];
            heat->values[other][rank / block] += (double) fabric->read[other];
        }
        for (size_t i = 0; i < fabric->link_count; i++) {
            if (fabric->links[i].peer < job->size) {
                add_link(heat, rank / block, fabric->links[i].peer / block, &fabric->links[i]);
            }
        }
    }
    for (size_t i = 0; i < heat->count * heat->count; i++) {
        double value = heat->values[i / heat->count][i % heat->count];

        heat->most = fmax(heat->most, value);
        heat->least = value > 0 ? fmin(heat->least, value) : heat->least;
    }
    /* Span at least a factor of ten, or the shades would exaggerate small differences. */
    heat->least = fmin(fmax(heat->least, heat->most / pow(10, DECADES_MAX)), heat->most / 10);
}

static void add_value(struct fab_text *text, const struct heat *heat, double value)
{
    if (heat->quantity == LOSS) {
        fab_text_add(text, "%.2g%%", value);
    } else {
        fab_add_bytes(text, value);
        fab_text_add(text, "%s", heat->quantity == RATE ? "/s" : "");
    }
}

/* Worse values are darker, so the scale is reversed for rates. */
static size_t shade_of(const struct heat *heat, size_t step)
{
    return heat->quantity == RATE ? SHADES - 1 - step : step;
}

static void add_block(struct fab_text *text, const struct fab_job *job, size_t block, size_t index)
{
    size_t first = index * block;
    size_t last = fab_min(first + block, job->size) - 1;

    if (first == last) {
        fab_add_rank(text, job, first);
    } else {
        fab_text_add(text, "ranks %zu-%zu", first, last);
    }
}

static void print_cell(FILE *file, const struct fab_job *job, const struct heat *heat, size_t from,
                       size_t to)
{
    double value = heat->values[from][to];
    double side = (double) PLOT / (double) heat->count;
    double x = LEFT + side * (double) to;
    double y = TOP + side * (double) from;
    double level = SHADES * log(value / heat->least) / log(heat->most / heat->least);
    size_t shade = shade_of(heat, (size_t) fmin(fmax(level, 0), SHADES - 1));
    struct fab_text amount = {0};
    struct fab_text tip = {0};

    add_value(&amount, heat, value);
    add_block(&tip, job, heat->block, from);
    fab_text_add(&tip, " to ");
    add_block(&tip, job, heat->block, to);
    fab_text_add(&tip, ": %s", amount.chars);
    fprintf(file, "<rect x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\" fill=\"%s\">", x, y,
            side + 0.05, side + 0.05, shades[shade]);
    print_tagged(file, "title", tip.chars);
    fputs("</rect>\n", file);
    if (heat->count <= NUMBERED_CELLS) {
        print_label(file, x + side / 2, y + side / 2 + 4,
                    shade >= SHADES / 2 ? "cell dark" : "cell", amount.chars);
    }
}

static void print_legend(FILE *file, const struct heat *heat, int y)
{
    const int step = PLOT / SHADES;

    for (int shade = 0; shade <= SHADES; shade++) {
        struct fab_text label = {0};

        if (shade < SHADES) {
            fprintf(file, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"10\" fill=\"%s\"/>\n",
                    LEFT + shade * step, y, step, shades[shade_of(heat, (size_t) shade)]);
        }
        add_value(&label, heat,
                  heat->least * pow(heat->most / heat->least, (double) shade / SHADES));
        if (shade % 2 == 0) {
            print_label(file, LEFT + shade * step, y + 25, shade == SHADES ? "y" : "", label.chars);
        }
    }
}

static void print_drawing(FILE *file, const struct fab_job *job, const struct heat *heat)
{
    if (heat->most == 0) {
        fputs("<p>The file has no figures for this.</p>\n", file);
        return;
    }
    open_drawing(file, "Traffic from each rank to each other", TOP + PLOT + 2 * BELOW);
    fprintf(file, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"#f3f5f7\"/>\n", LEFT,
            TOP, PLOT, PLOT);
    for (size_t i = 0; i < heat->count * heat->count; i++) {
        if (heat->values[i / heat->count][i % heat->count] > 0) {
            print_cell(file, job, heat, i / heat->count, i % heat->count);
        }
    }
    print_rank_ticks(file, job->size, (double) (heat->count * heat->block), TOP + PLOT, true);
    print_label(file, LEFT + PLOT / 2.0, TOP + PLOT + 34, "", "to rank");
    fprintf(file, "<text transform=\"translate(24,%d) rotate(-90)\">from rank</text>\n",
            TOP + PLOT / 2);
    print_legend(file, heat, TOP + PLOT + BELOW + 6);
    fprintf(file, "</svg>\n<p class=\"note\">%s", quantities[heat->quantity].note);
    if (heat->block > 1) {
        fprintf(file, " A cell %s %zu ranks by %zu.",
                heat->quantity == BYTES ? "sums" : "has the worst link of", heat->block,
                heat->block);
    }
    fputs("</p>\n", file);
}

void print_heat_map(FILE *file, const struct fab_job *job)
{
    struct heat *heat = allocated(malloc(sizeof(*heat)));

    fputs("<section><h2>Traffic between ranks</h2>\n", file);
    for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++) {
        const char *name = quantities[quantity].name;

        fprintf(file,
                "<input type=\"radio\" name=\"heat\" id=\"%s\"%s><label for=\"%s\">%s</label>\n",
                name, quantity == BYTES ? " checked" : "", name, name);
    }
    for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++) {
        measure_heat(heat, job, quantity);
        fprintf(file, "<div class=\"heat %s\">\n", quantities[quantity].name);
        print_drawing(file, job, heat);
        fputs("</div>\n", file);
    }
    fputs("</section>\n", file);
    free(heat);
}
