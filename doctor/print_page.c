/* SPDX-License-Identifier: BSD-3-Clause */
/* The summary as one HTML page, with its charts in SVG. It has no script, and loads nothing. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "btl_fabric/lookout/verdict.h"
#include "doctor/summary.h"
#include "doctor/support.h"

enum {
    WIDTH = 560, /* of each drawing, as are the next */
    LEFT = 76,
    TOP = 12,
    PLOT = 464,
    CHART_HEIGHT = 110,
    BELOW = 44,
    SHADES = 8,
    DECADES_MAX = 4, /* that the shades span */
    TICKS_MAX = 8,
    NUMBERED_CELLS = 8, /* up to so many across, a cell has room for its figure */
};

static const char *const shades[SHADES] = {"#fdeeb3", "#fcd582", "#f9b04f", "#f08535",
                                           "#dc5a2e", "#b8342f", "#851c37", "#4a1036"};

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n<style>\n"
    "body{font:15px/1.45 system-ui,sans-serif;color:#1c2430;background:#fff;max-width:1180px;"
    "margin:24px auto;padding:0 16px;overflow-wrap:anywhere}\n"
    "h1{font-size:21px;margin:0}h2{font-size:16px;margin:22px 0 "
    "6px}ul{margin:0;padding-left:20px}\n"
    "p{margin:4px 0}.note{color:#566170;font-size:13px}\n"
    ".grid{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(100%,480px),1fr));"
    "gap:0 40px}.grid>*{min-width:0;overflow-x:auto}\n"
    "table{border-collapse:collapse;width:100%;font-size:13px;font-variant-numeric:tabular-nums}\n"
    "th,td{text-align:right;padding:3px 0 3px 12px;border-bottom:1px solid #dde2e8;"
    "white-space:nowrap}\n"
    "th{color:#566170}tr>:first-child{text-align:left;padding-left:0;white-space:normal;"
    "min-width:9em}\n"
    "svg{width:100%;display:block}text{font-size:12px;fill:#566170;text-anchor:middle}\n"
    ".y{text-anchor:end}line{stroke:#dde2e8}path,rect{shape-rendering:crispEdges}\n"
    ".cell{font-size:13px;fill:#1c2430;pointer-events:none}.dark{fill:#fff}\n"
    "</style>\n";

static void print_tagged(FILE *file, const char *tag, const char *text)
{
    fprintf(file, "<%s>", tag);
    for (; *text != '\0'; text++) {
        fprintf(file, *text == '<' || *text == '>' || *text == '&' ? "&#%d;" : "%c", *text);
    }
    fprintf(file, "</%s>", tag);
}

static void print_table(FILE *file, const struct table *table)
{
    bool is_list = table->column_count == 1;

    fprintf(file, "<section><h2>%s</h2>\n<%s>\n", table->title, is_list ? "ul" : "table");
    for (size_t row = 0; row < table->row_count; row++) {
        fputs(is_list ? "" : "<tr>", file);
        for (size_t column = 0; column < table->column_count; column++) {
            print_tagged(file,
                         is_list    ? "li"
                         : row == 0 ? "th"
                                    : "td",
                         table->cells[row][column].chars);
        }
        fputc('\n', file);
    }
    fprintf(file, "</%s></section>\n", is_list ? "ul" : "table");
}

static void print_label(FILE *file, double x, double y, const char *class, const char *text)
{
    fprintf(file, "<text x=\"%.1f\" y=\"%.1f\" class=\"%s\">%s</text>\n", x, y, class, text);
}

static void open_drawing(FILE *file, const char *label, int height)
{
    fprintf(file, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">\n", WIDTH, height,
            label);
}

/* The least of 1, 2 and 5 times a power of ten that is at least `least`. */
static double round_up(double least)
{
    double power = pow(10, floor(log10(least)));

    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

/* The heat map */

struct heat {
    size_t block; /* ranks */
    size_t count; /* of blocks */
    double least; /* of the shaded range */
    double most;
    double bytes[FAB_BLOCKS_MAX][FAB_BLOCKS_MAX]; /* from, to */
};

static struct heat *measure_heat(const struct fab_job *job)
{
    struct heat *heat = allocated(calloc(1, sizeof(*heat)));

    heat->block = fab_block_size(job->size);
    heat->count = (job->size + heat->block - 1) / heat->block;
    for (size_t rank = 0; rank < job->size; rank++) {
        for (size_t other = 0; other < heat->count; other++) {
            heat->bytes[rank / heat->block][other] += (double) job->ranks[rank].sent[other];
            heat->bytes[other][rank / heat->block] += (double) job->ranks[rank].read[other];
        }
    }
    heat->least = INFINITY;
    for (size_t i = 0; i < heat->count * heat->count; i++) {
        double bytes = heat->bytes[i / heat->count][i % heat->count];

        heat->most = fmax(heat->most, bytes);
        heat->least = bytes > 0 ? fmin(heat->least, bytes) : heat->least;
    }
    /* Over less than a decade, the shades would make much of small differences. */
    heat->least = fmin(fmax(heat->least, heat->most / pow(10, DECADES_MAX)), heat->most / 10);
    return heat;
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
    double bytes = heat->bytes[from][to];
    double side = (double) PLOT / (double) heat->count;
    double x = LEFT + side * (double) to;
    double y = TOP + side * (double) from;
    double level = SHADES * log(bytes / heat->least) / log(heat->most / heat->least);
    size_t shade = (size_t) fmin(fmax(level, 0), SHADES - 1);
    struct fab_text amount = {0};
    struct fab_text tip = {0};

    fab_add_bytes(&amount, bytes);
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

static void print_rank_ticks(FILE *file, size_t size, double span, double y, bool down_too)
{
    for (size_t rank = 0; rank < size;
         rank += (size_t) round_up(fmax((double) size / TICKS_MAX, 1))) {
        double at = PLOT * ((double) rank + 0.5) / span;
        struct fab_text label;

        fab_text_set(&label, "%zu", rank);
        print_label(file, LEFT + at, y + 16, "", label.chars);
        if (down_too) {
            print_label(file, LEFT - 8, TOP + at + 4, "y", label.chars);
        }
    }
}

static void print_legend(FILE *file, const struct heat *heat, int y)
{
    const int step = PLOT / SHADES;

    for (int shade = 0; shade <= SHADES; shade++) {
        struct fab_text label = {0};

        if (shade < SHADES) {
            fprintf(file, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"10\" fill=\"%s\"/>\n",
                    LEFT + shade * step, y, step, shades[shade]);
        }
        fab_add_bytes(&label, heat->least * pow(heat->most / heat->least, (double) shade / SHADES));
        if (shade % 2 == 0) {
            print_label(file, LEFT + shade * step, y + 25, shade == SHADES ? "y" : "", label.chars);
        }
    }
}

static void print_heat_map(FILE *file, const struct fab_job *job)
{
    struct heat *heat = measure_heat(job);

    fputs("<section><h2>Traffic between ranks</h2>\n", file);
    if (heat->most == 0) {
        fputs("<p>The file has none.</p></section>\n", file);
        free(heat);
        return;
    }
    open_drawing(file, "Bytes from each rank to each other", TOP + PLOT + 2 * BELOW);
    fprintf(file, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"#f3f5f7\"/>\n", LEFT,
            TOP, PLOT, PLOT);
    for (size_t i = 0; i < heat->count * heat->count; i++) {
        if (heat->bytes[i / heat->count][i % heat->count] > 0) {
            print_cell(file, job, heat, i / heat->count, i % heat->count);
        }
    }
    print_rank_ticks(file, job->size, (double) (heat->count * heat->block), TOP + PLOT, true);
    print_label(file, LEFT + PLOT / 2.0, TOP + PLOT + 34, "", "to rank");
    fprintf(file, "<text transform=\"translate(24,%d) rotate(-90)\">from rank</text>\n",
            TOP + PLOT / 2);
    print_legend(file, heat, TOP + PLOT + BELOW + 6);
    fputs("</svg>\n<p class=\"note\">Grey: nothing went over fabric.", file);
    if (heat->block > 1) {
        fprintf(file, " A cell sums %zu ranks by %zu.", heat->block, heat->block);
    }
    fputs("</p></section>\n", file);
    free(heat);
}

/* Charts */

enum unit {
    PERCENT,
    BYTES_A_SECOND,
    COUNT_A_SECOND
};

/* Step `i` has its value from the previous one's end, or from 0, to its own. Ends go up to 1. */
struct chart {
    const char *title;
    const char *colour;
    enum unit unit;
    size_t count;
    double ends[FAB_MOMENTS_MAX];
    double values[FAB_MOMENTS_MAX];
};

static double highest(const struct chart *chart)
{
    double most = 0;

    for (size_t i = 0; i < chart->count; i++) {
        most = fmax(most, chart->values[i]);
    }
    return most;
}

/* Leaves the drawing open for the labels beneath it. */
static void open_chart(FILE *file, const struct chart *chart)
{
    double top = chart->unit == PERCENT ? 100 : round_up(fmax(highest(chart), 2));

    fprintf(file, "<h2>%s</h2>\n", chart->title);
    open_drawing(file, chart->title, TOP + CHART_HEIGHT + BELOW - 6);
    for (int half = 0; half <= 2; half++) {
        int y = TOP + CHART_HEIGHT - half * CHART_HEIGHT / 2;
        struct fab_text label = {0};

        if (chart->unit == BYTES_A_SECOND) {
            fab_add_bytes(&label, top * half / 2);
        } else {
            fab_text_add(&label, "%g", top * half / 2);
        }
        fab_text_add(&label, "%s", chart->unit == PERCENT ? "%" : "/s");
        fprintf(file, "<line x1=\"%d\" x2=\"%d\" y1=\"%d\" y2=\"%d\"/>", LEFT, LEFT + PLOT, y, y);
        print_label(file, LEFT - 8, y + 4, "y", label.chars);
    }
    fprintf(file, "<path fill=\"%s\" d=\"M%d %d", chart->colour, LEFT, TOP + CHART_HEIGHT);
    for (size_t i = 0; i < chart->count; i++) {
        fprintf(file, "V%.1fH%.1f", TOP + CHART_HEIGHT * (1 - chart->values[i] / top),
                LEFT + PLOT * chart->ends[i]);
    }
    fprintf(file, "V%dZ\"/>\n", TOP + CHART_HEIGHT);
}

static void close_chart(FILE *file, const char *axis)
{
    print_label(file, LEFT + PLOT / 2.0, TOP + CHART_HEIGHT + 33, "", axis);
    fputs("</svg>\n", file);
}

static void print_over_time(FILE *file, const struct chart *chart, double seconds)
{
    double unit = seconds > 3 * 3600 ? 3600 : seconds > 600 ? 60 : 1;
    double step = round_up(seconds / unit / TICKS_MAX);

    open_chart(file, chart);
    for (int tick = 0; tick * step * unit <= seconds; tick++) {
        struct fab_text label;

        fab_text_set(&label, "%g", tick * step);
        print_label(file, LEFT + PLOT * tick * step * unit / seconds, TOP + CHART_HEIGHT + 16, "",
                    label.chars);
    }
    close_chart(file, unit > 60 ? "hours" : unit > 1 ? "minutes" : "seconds");
}

static double rise(uint64_t before, uint64_t after)
{
    return after > before ? (double) (after - before) : 0;
}

static void print_run(FILE *file, const struct fab_job *job)
{
    struct chart inside = {.title = "Time in MPI, over the run", .colour = "#3b78b5"};
    struct chart traffic = {.title = "Traffic", .colour = "#2f8f75", .unit = BYTES_A_SECOND};
    struct chart resent = {.title = "Resends", .colour = "#b8342f", .unit = COUNT_A_SECOND};
    struct fab_moment before = {0};
    uint64_t end = job->moment_count > 0 ? job->moments[job->moment_count - 1].at : 0;

    for (const struct fab_moment *moment = job->moments; moment < job->moments + job->moment_count;
         moment++) {
        double seconds = rise(before.at, moment->at) / 1000;
        size_t i = inside.count;

        if (seconds == 0 || moment->at > end) {
            continue;
        }
        inside.values[i] =
            percent(rise(before.inside, moment->inside), rise(before.elapsed, moment->elapsed));
        traffic.values[i] = rise(before.bytes, moment->bytes) / seconds;
        resent.values[i] = rise(before.resent, moment->resent) / seconds;
        inside.ends[i] = traffic.ends[i] = resent.ends[i] = (double) moment->at / (double) end;
        inside.count = traffic.count = resent.count = i + 1;
        before = *moment;
    }
    if (inside.count > 0) {
        print_over_time(file, &inside, (double) end / 1000);
        print_over_time(file, &traffic, (double) end / 1000);
    }
    if (highest(&resent) > 0) {
        print_over_time(file, &resent, (double) end / 1000);
    }
}

/* A step has its slowest rank's value, so that one among many still shows. */
static void print_ranks(FILE *file, const struct fab_job *job)
{
    struct chart chart = {.title = "Time outside MPI, by rank", .colour = "#7a68ae"};
    size_t block = fab_block_size(job->size);

    for (size_t rank = 0; rank < job->size; rank++) {
        const struct fab_status *status = &job->ranks[rank];
        double outside = percent(rise(status->inside, status->elapsed), (double) status->elapsed);

        chart.count = rank / block + 1;
        chart.values[rank / block] = fmax(chart.values[rank / block], outside);
        chart.ends[rank / block] = (double) (rank + 1) / (double) job->size;
    }
    open_chart(file, &chart);
    print_rank_ticks(file, job->size, (double) job->size, TOP + CHART_HEIGHT, false);
    close_chart(file, block > 1 ? "rank (each step shows its slowest)" : "rank");
}

void print_page(FILE *file, const struct summary *summary)
{
    const struct table *table = summary->tables;
    const struct table *end = table + summary->table_count;

    fputs(head, file);
    print_tagged(file, "title", summary->title.chars);
    print_tagged(file, "h1", summary->title.chars);
    print_tagged(file, "p", summary->outcome.chars);
    for (; table < end && table->column_count == 1; table++) {
        print_table(file, table);
    }
    fputs("<div class=\"grid\">\n", file);
    print_heat_map(file, summary->job);
    fputs("<section>\n", file);
    print_run(file, summary->job);
    print_ranks(file, summary->job);
    fputs("</section>\n", file);
    for (; table < end; table++) {
        print_table(file, table);
    }
    fputs("</div>\n</html>\n", file);
}
