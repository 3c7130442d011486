/* SPDX-License-Identifier: BSD-3-Clause */
/* The summary as one HTML page, with its charts in SVG. It has no script, and loads nothing. */
#include <math.h>

#include "doctor/drawing.h"
#include "doctor/heat_map.h"
#include "doctor/summary.h"

enum {
    CHART_HEIGHT = 110
};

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
    /* A table of six columns or more does not fit half the page. */
    ".grid>:has(th:nth-child(6)){grid-column:1/-1}\n"
    "table{border-collapse:collapse;width:100%;font-size:13px;font-variant-numeric:tabular-nums}\n"
    "th,td{text-align:right;padding:3px 0 3px 12px;border-bottom:1px solid #dde2e8;"
    "white-space:nowrap}\n"
    "th{color:#566170}tr>:first-child{text-align:left;padding-left:0;white-space:normal;"
    "min-width:9em}\n"
    "svg{width:100%;display:block}text{font-size:12px;fill:#566170;text-anchor:middle}\n"
    ".y{text-anchor:end}line{stroke:#dde2e8}path,rect{shape-rendering:crispEdges}\n"
    ".cell{font-size:13px;fill:#1c2430;pointer-events:none}.dark{fill:#fff}\n"
    ".heat{display:none}#bytes:checked~.bytes,#rate:checked~.rate,#loss:checked~.loss{display:"
    "block}\n"
    "label{margin-right:14px}\n"
    "</style>\n";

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

/* Charts */

enum unit {
    PERCENT,
    BYTES_A_SECOND,
    COUNT_A_SECOND
};

/*
 * A step chart. Step `i` has the height `values[i]`, and runs from `ends[i - 1]`, or from 0, to
 * `ends[i]`. The ends are fractions of the chart's width.
 */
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
    /*
     * The sum of resends can rise and fall back to 0, because a retransmission that proves needless
     * is subtracted again. Draw no chart in that case.
     */
    if (before.resent > 0 && highest(&resent) > 0) {
        print_over_time(file, &resent, (double) end / 1000);
    }
}

/*
 * In a large job, one step of the chart covers fab_block_size ranks. It shows the greatest share of
 * time outside MPI among them, because a mean would hide one slow rank among many.
 */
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
