/* SPDX-License-Identifier: BSD-3-Clause */
/* Sums up a job's figures, picks the ranks and links that stand out, and derives the advice. */
#include "doctor/summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "btl_fabric/diagnosis/losses.h"
#include "btl_fabric/diagnosis/waits.h"
#include "btl_fabric/util/list.h"
#include "doctor/sites.h"
#include "doctor/support.h"

enum {
    LISTED = 5,
    /*
     * Too little data would give chance results. So a link has a rate only after TIMED_BYTES_LEAST,
     * retransmissions and credit stalls count only from LOSSES_LEAST on, and advice about time
     * needs a run or a congestion of MILLISECONDS_LEAST.
     */
    TIMED_BYTES_LEAST = 8 << 20,
    LOSSES_LEAST = 20,
    MILLISECONDS_LEAST = 3000,
    NOTABLE_PERCENT = 25,
    NOTABLE_COST_PERCENT = 5,
    SAMPLE_MILLISECONDS = 20,
    SITES_LISTED = 10,
};

struct owned_link {
    uint64_t owner;
    const struct fab_link_status *figures;
};

struct figures {
    const struct fab_job *job;
    const struct fab_status **ranks; /* those with figures, the longest outside MPI first */
    size_t rank_count;
    struct owned_link *links; /* the slowest first */
    size_t link_count;
    size_t timed_count; /* the number of links that have a rate, which come first */
    uint64_t longest;   /* the greatest `elapsed` of any rank */
};

#define SUM(figures, member) sum(figures, offsetof(struct fab_status, member))

static double sum(const struct figures *figures, size_t offset)
{
    double total = 0;

    for (size_t i = 0; i < figures->rank_count; i++) {
        total +=
            (double) *(const uint64_t *) (const void *) ((const char *) figures->ranks[i] + offset);
    }
    return total;
}

static uint64_t outside(const struct fab_status *rank)
{
    return rank->elapsed - fab_min(rank->inside, rank->elapsed);
}

double rate_of(const struct fab_link_status *link)
{
    return link->timed_bytes >= TIMED_BYTES_LEAST && link->timed_us > 0
               ? 1e6 * (double) link->timed_bytes / (double) link->timed_us
               : 0;
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_ranks(const void *left, const void *right)
{
    const struct fab_status *a = *(const struct fab_status *const *) left;
    const struct fab_status *b = *(const struct fab_status *const *) right;

    return outside(a) != outside(b) ? ORDER(outside(b), outside(a)) : ORDER(a->rank, b->rank);
}

static int compare_links(const void *left, const void *right)
{
    const struct fab_link_status *a = ((const struct owned_link *) left)->figures;
    const struct fab_link_status *b = ((const struct owned_link *) right)->figures;

    if (rate_of(a) != rate_of(b)) {
        return rate_of(a) == 0 ? 1 : rate_of(b) == 0 ? -1 : ORDER(rate_of(a), rate_of(b));
    }
    if (a->congested != b->congested) {
        return ORDER(b->congested, a->congested);
    }
    return a->round_trip_us != b->round_trip_us ? ORDER(b->round_trip_us, a->round_trip_us)
                                                : ORDER(a, b);
}

static struct figures gather(const struct fab_job *job)
{
    struct figures figures = {
        .job = job,
        .ranks = allocated(calloc(job->size, sizeof(*figures.ranks))),
        .links = allocated(calloc(job->size * FAB_LINKS_REPORTED, sizeof(*figures.links)))};

    for (const struct fab_status *rank = job->ranks; rank < job->ranks + job->size; rank++) {
        if (rank->elapsed > 0) {
            figures.ranks[figures.rank_count++] = rank;
            figures.longest = fab_max(figures.longest, rank->elapsed);
        }
        for (size_t i = 0; i < rank->fabric.link_count; i++) {
            figures.links[figures.link_count++] =
                (struct owned_link){rank->rank, &rank->fabric.links[i]};
            figures.timed_count += rate_of(&rank->fabric.links[i]) > 0;
        }
    }
    qsort((void *) figures.ranks, figures.rank_count, sizeof(*figures.ranks), compare_ranks);
    qsort(figures.links, figures.link_count, sizeof(*figures.links), compare_links);
    return figures;
}

/* Tables */

static struct fab_text *add_row(struct table *table)
{
    return table->cells[table->row_count++];
}

/* `headings` are separated by "|". NULL makes a list of sentences. */
static struct table *add_table(struct summary *summary, const char *title, const char *headings)
{
    struct table *table = &summary->tables[summary->table_count++];

    table->title = title;
    table->column_count = headings == NULL;
    table->row_count = headings != NULL;
    for (const char *at = headings; at != NULL; at = strchr(at, '|')) {
        at += *at == '|';
        fab_text_set(&table->cells[0][table->column_count++], "%.*s", (int) strcspn(at, "|"), at);
    }
    return table;
}

static void drop_if_empty(struct summary *summary, struct table *table)
{
    if (table->row_count == (table->column_count > 1)) {
        memset(table, 0, sizeof(*table));
        summary->table_count--;
    }
}

static void add_seconds(struct fab_text *text, uint64_t milliseconds)
{
    if (milliseconds < 100000) {
        fab_text_add(text, "%.1f s", (double) milliseconds / 1000);
    } else {
        fab_add_duration(text, milliseconds);
    }
}

static void add_link(struct fab_text *text, const struct figures *figures,
                     const struct owned_link *link)
{
    fab_add_rank(text, figures->job, link->owner);
    fab_text_add(text, " with ");
    fab_add_rank(text, figures->job, link->figures->peer);
}

static void list_totals(struct summary *summary, const struct figures *figures)
{
    struct table *table = add_table(summary, "Totals", NULL);
    double inside = percent(SUM(figures, inside), SUM(figures, elapsed));
    struct fab_text *line;

    fab_text_set(add_row(table), "%.0f%% of the ranks' time was in MPI, and %.0f%% outside", inside,
                 100 - inside);
    line = add_row(table);
    fab_text_set(line, "%.0f messages and ", SUM(figures, fabric.messages));
    fab_add_bytes(line, SUM(figures, fabric.bytes));
    fab_text_add(line, " went over fabric%s",
                 SUM(figures, unseen_peers) > 0 ? ", which does not see those within a host" : "");
    fab_text_set(add_row(table), "%.0f links were lost, and %.0f of %.0f packets resent",
                 SUM(figures, fabric.links_lost), SUM(figures, fabric.resent),
                 SUM(figures, fabric.packets));
    if (SUM(figures, fabric.segments) > 0) {
        fab_text_set(add_row(table), "TCP retransmitted %.0f of %.0f segments",
                     SUM(figures, fabric.retransmitted), SUM(figures, fabric.segments));
    }
}

static void list_sites(struct summary *summary, const struct figures *figures, bool by_place)
{
    struct table *table =
        by_place ? add_table(summary, "Time in MPI, by source line",
                             "place|call|of a rank|share of the run")
                 : add_table(summary, "Time in MPI, by call", "call|of a rank|share of the run");
    size_t count;
    struct site_sum *sums = sum_sites(figures->job, by_place, &count);

    for (size_t i = 0; i < fab_min(count, SITES_LISTED); i++) {
        struct fab_text *cell = add_row(table);

        if (by_place) {
            fab_text_set(cell++, "%s", sums[i].place[0] != '\0' ? sums[i].place : "other places");
        }
        fab_text_set(cell++, "%s", sums[i].call);
        add_seconds(cell++,
                    (uint64_t) fmin(sums[i].milliseconds / (double) figures->rank_count, 1e18));
        fab_text_set(cell, "%.1f%%", percent(sums[i].milliseconds, SUM(figures, elapsed)));
    }
    free(sums);
    drop_if_empty(summary, table);
}

static void list_ranks(struct summary *summary, const struct figures *figures)
{
    struct table *table =
        add_table(summary, "Slowest ranks", "rank|outside MPI|in MPI|share in MPI|moved");

    for (size_t i = 0; i < fab_min(figures->rank_count, LISTED); i++) {
        const struct fab_status *rank = figures->ranks[i];
        struct fab_text *row = add_row(table);

        fab_add_rank(&row[0], figures->job, rank->rank);
        add_seconds(&row[1], outside(rank));
        add_seconds(&row[2], rank->inside);
        fab_text_set(&row[3], "%.0f%%", percent((double) rank->inside, (double) rank->elapsed));
        fab_add_bytes(&row[4], (double) rank->fabric.bytes);
    }
}

static double notable_loss(const struct fab_link_status *link)
{
    double loss = percent((double) link->retransmitted, (double) link->segments);

    return link->retransmitted >= LOSSES_LEAST && loss >= 1 ? loss : 0;
}

/*
 * Puts lossy links first. Only the receiver times a transfer and only the sender counts its losses,
 * so a lossy link may have no rate to be sorted by.
 */
static int compare_lossy_links(const void *left, const void *right)
{
    double a = notable_loss(((const struct owned_link *) left)->figures);
    double b = notable_loss(((const struct owned_link *) right)->figures);

    return a != b ? ORDER(b, a) : compare_links(left, right);
}

/* Reorders `figures->links`, so it must run after the advice, which needs the slowest first. */
static void list_links(struct summary *summary, const struct figures *figures)
{
    struct table *table = add_table(summary, "Slowest links",
                                    "link|moved|rate|shortest round trip|congested|lost of sent");

    qsort(figures->links, figures->link_count, sizeof(*figures->links), compare_lossy_links);
    for (size_t i = 0; i < fab_min(figures->link_count, LISTED); i++) {
        const struct fab_link_status *link = figures->links[i].figures;
        struct fab_text *row = add_row(table);

        add_link(&row[0], figures, &figures->links[i]);
        fab_add_bytes(&row[1], (double) link->bytes);
        if (rate_of(link) > 0) {
            fab_add_bytes(&row[2], rate_of(link));
            fab_text_add(&row[2], "/s");
        }
        if (link->segments > 0) {
            fab_text_set(&row[3], "%.3f ms", (double) link->round_trip_us / 1000);
            add_seconds(&row[4], link->congested);
            fab_text_set(&row[5], "%.1f%%",
                         percent((double) link->retransmitted, (double) link->segments));
        }
        for (size_t column = 0; column < table->column_count; column++) {
            fab_text_add(&row[column], "%s", row[column].length == 0 ? "-" : "");
        }
    }
    drop_if_empty(summary, table);
}

static void list_sizes(struct summary *summary, const struct figures *figures)
{
    static const struct {
        size_t end; /* the first size class beyond the band */
        const char *name;
    } bands[] = {{7, "under 64 B"},
                 {11, "64 B to 1 KiB"},
                 {15, "1 to 16 KiB"},
                 {19, "16 to 256 KiB"},
                 {23, "256 KiB to 4 MiB"},
                 {27, "4 to 64 MiB"},
                 {FAB_SIZE_CLASSES, "64 MiB and more"}};
    struct table *table = add_table(summary, "Message sizes", "size|sends|puts and gets");

    for (size_t band = 0, class = 0; band < FAB_COUNT(bands); band++) {
        double messages = 0;
        double transfers = 0;

        for (size_t step = class * sizeof(uint64_t); class < bands[band].end;
             step = ++class * sizeof(uint64_t)) {
            messages += sum(figures, offsetof(struct fab_status, message_sizes) + step);
            transfers += sum(figures, offsetof(struct fab_status, transfer_sizes) + step);
        }
        if (messages + transfers > 0) {
            struct fab_text *row = add_row(table);

            fab_text_set(&row[0], "%s", bands[band].name);
            fab_text_set(&row[1], "%.0f", messages);
            fab_text_set(&row[2], "%.0f", transfers);
        }
    }
    drop_if_empty(summary, table);
}

static void list_rails(struct summary *summary, const struct figures *figures)
{
    struct table *table = add_table(summary, "Rails", "rail|provider|ranks|moved");
    double bytes[TABLE_ROWS] = {0};
    size_t users[TABLE_ROWS] = {0};

    for (size_t i = 0; i < figures->rank_count; i++) {
        const struct fab_status *rank = figures->ranks[i];

        for (const struct fab_rail_status *rail = rank->fabric.rails;
             rail < rank->fabric.rails + rank->fabric.rail_count; rail++) {
            size_t row = 1;

            while (row < table->row_count && strcmp(table->cells[row][0].chars, rail->name) != 0) {
                row++;
            }
            if (row == TABLE_ROWS) {
                fab_text_set(&table->cells[--row][0], "others");
            } else if (row == table->row_count) {
                fab_text_set(add_row(table), "%s", rail->name);
                fab_text_set(&table->cells[row][1], "%s",
                             strcmp(rail->name, "shm") == 0 ? "shm" : rank->fabric.provider);
            }
            bytes[row] += (double) rail->bytes;
            users[row]++;
        }
    }
    for (size_t row = 1; row < table->row_count; row++) {
        fab_text_set(&table->cells[row][2], "%zu", users[row]);
        fab_add_bytes(&table->cells[row][3], bytes[row]);
    }
    drop_if_empty(summary, table);
}

/* Advice. Each piece quotes the figures that support it. */

static void advise_on_links(struct table *advice, const struct figures *figures)
{
    const struct owned_link *congested = NULL;
    struct fab_text losses = {0};
    struct fab_text *line;

    for (const struct owned_link *link = figures->links;
         link < figures->links + figures->link_count; link++) {
        const struct fab_link_status *own = link->figures;

        if (own->congested
            > (congested != NULL ? congested->figures->congested : MILLISECONDS_LEAST)) {
            congested = link;
        }
    }
    if (fab_blame_losses_of_job(figures->job, false, &losses)) {
        fab_text_set(add_row(advice),
                     "Packets were lost: %s. Look for drops and errors there (ip -s link), and on "
                     "the switch.",
                     losses.chars);
    }
    if (congested != NULL
        && percent((double) congested->figures->congested, (double) figures->longest)
               >= NOTABLE_PERCENT) {
        fab_text_set(line = add_row(advice), "The link of ");
        add_link(line, figures, congested);
        fab_text_add(line, " was congested for ");
        add_seconds(line, congested->figures->congested);
        fab_text_add(line, figures->job->ranks[congested->owner].interfaces > 1
                               ? ". Check that btl_fabric_if_include allows the fastest network."
                               : ". The job wants more than that path gives, or shares it.");
    }
    if (SUM(figures, fabric.links_lost) > 0) {
        fab_text_set(
            add_row(advice),
            "Links broke or fell silent %.0f times. Unless a rank was stopped, the network "
            "had outages; btl_base_verbose=30 shows each.",
            SUM(figures, fabric.links_lost));
    }
}

/* Links within a host are far faster than links between hosts, so they are not compared. */
static bool spans_hosts(const struct fab_job *job, const struct owned_link *link)
{
    return link->figures->peer < job->size
           && strcmp(job->ranks[link->owner].host, job->ranks[link->figures->peer].host) != 0;
}

static void advise_on_slow_link(struct table *advice, const struct figures *figures)
{
    const struct owned_link *slowest = NULL;
    size_t count = 0;
    double median = 0;
    struct fab_text *line;

    for (size_t i = 0; i < figures->timed_count; i++) {
        count += spans_hosts(figures->job, &figures->links[i]);
    }
    for (size_t i = 0, seen = 0; count >= 3 && seen <= count / 2; i++) {
        if (spans_hosts(figures->job, &figures->links[i])) {
            slowest = seen++ == 0 ? &figures->links[i] : slowest;
            median = rate_of(figures->links[i].figures);
        }
    }
    if (slowest == NULL || 4 * rate_of(slowest->figures) > median
        || percent((double) slowest->figures->timed_us / 1000, (double) figures->longest)
               < NOTABLE_PERCENT) {
        return;
    }
    fab_text_set(line = add_row(advice), "The link of ");
    add_link(line, figures, slowest);
    fab_text_add(line,
                 " was %.0f times slower than the median one. Run " PROGRAM
                 " under mpirun on those hosts.",
                 median / rate_of(slowest->figures));
}

/*
 * Reports an uneven load, which makes the other ranks wait for the slowest. The slowest rank's
 * extra time over the median must be well beyond the sampling error.
 */
static void advise_on_load(struct table *advice, const struct figures *figures)
{
    const struct fab_status *slowest = figures->ranks[0];
    const struct fab_status *median = figures->ranks[figures->rank_count / 2];
    double usual = (double) outside(median);
    double excess = (double) outside(slowest) - usual;
    double cost = percent(excess, (double) figures->longest);
    double interval = SAMPLE_MILLISECONDS * fmax((double) median->fabric.crowding, 1);
    double error = sqrt(usual * (1 - usual / (double) median->elapsed) * interval);
    struct fab_text *line;

    if (figures->longest < MILLISECONDS_LEAST || cost < NOTABLE_COST_PERCENT
        || excess < 4 * error) {
        return;
    }
    fab_text_set(line = add_row(advice), "The load is uneven: ");
    fab_add_rank(line, figures->job, slowest->rank);
    fab_text_add(line, " computes ");
    if (excess < 10 * usual) {
        fab_text_add(line, "%.0f%%", 100 * excess / usual);
    } else {
        add_seconds(line, outside(slowest) - outside(median));
    }
    fab_text_add(line, " longer than the median rank, which costs the job %.0f%%.", cost);
}

static void advise_on_settings(struct table *advice, const struct figures *figures)
{
    const struct fab_status *median = figures->ranks[figures->rank_count / 2];

    if (percent(SUM(figures, inside), SUM(figures, elapsed)) < NOTABLE_PERCENT
        || figures->longest < MILLISECONDS_LEAST) {
        return;
    }
    if (median->fabric.crowding > 1 && median->fabric.spins) {
        fab_text_set(add_row(advice),
                     "%" PRIu64 " ranks share each core, and spin while they wait. Try "
                     "btl_fabric_wait=adaptive.",
                     median->fabric.crowding);
    }
    if (median->fabric.fixed_window > 0 && SUM(figures, fabric.credit_stalls) >= LOSSES_LEAST
        && SUM(figures, fabric.credit_stalls) >= SUM(figures, fabric.packets) / 10) {
        fab_text_set(add_row(advice),
                     "Senders found the window of %" PRIu64
                     " bytes full %.0f times. Try btl_fabric_window=auto.",
                     median->fabric.fixed_window, SUM(figures, fabric.credit_stalls));
    }
}

static void describe_run(struct summary *summary, const struct figures *figures)
{
    const struct fab_job *job = figures->job;
    time_t started = (time_t) job->started;
    char date[64] = "an unknown time";
    struct tm parts;

    if (gmtime_r(&started, &parts) != NULL) {
        (void) strftime(date, sizeof(date), "%F %T UTC", &parts);
    }
    fab_text_set(&summary->title, "%s: %" PRIu64 " rank%s, job %" PRIu64 ", started at %s",
                 job->program, job->size, job->size == 1 ? "" : "s", job->id, date);
    if (job->scheduler_job[0] != '\0') {
        fab_text_add(&summary->title, ", the scheduler's job %s", job->scheduler_job);
    }
    fab_text_set(&summary->outcome, job->ended
                                        ? "It reached MPI_Finalize after "
                                        : "It was killed, or still runs; the record covers ");
    add_seconds(&summary->outcome,
                fab_max(figures->longest,
                        job->moment_count > 0 ? job->moments[job->moment_count - 1].at : 0));
    fab_text_add(&summary->outcome, ".");
    if (job->cut_short || figures->rank_count < job->size) {
        fab_text_add(&summary->outcome, " The file %shas figures of %zu of the ranks.",
                     job->cut_short ? "is cut short or damaged, and " : "", figures->rank_count);
    }
}

static void list_findings(struct summary *summary)
{
    struct table *table = add_table(summary, "At its last entry", NULL);
    const struct fab_diagnosis *diagnosis = &summary->diagnosis;
    struct fab_text waits[LISTED];
    size_t wait_count = 0;

    fab_diagnose(summary->job, FAB_NOTABLE_MILLISECONDS, &summary->diagnosis);
    if (diagnosis->findings[0].condition != FAB_HEALTHY) {
        wait_count = fab_describe_waits(&diagnosis->census, waits, LISTED);
    }
    for (size_t i = 0; i < diagnosis->count + wait_count && i < TABLE_ROWS; i++) {
        *add_row(table) =
            i < diagnosis->count ? diagnosis->findings[i].text : waits[i - diagnosis->count];
    }
}

struct summary *summarize(const struct fab_job *job)
{
    struct summary *summary = allocated(calloc(1, sizeof(*summary)));
    struct figures figures = gather(job);

    summary->job = job;
    describe_run(summary, &figures);
    summary->has_diagnosis = !job->ended && !job->cut_short;
    if (summary->has_diagnosis) {
        list_findings(summary);
    }
    if (figures.rank_count > 0) {
        struct table *advice = add_table(summary, "Advice", NULL);

        advise_on_links(advice, &figures);
        advise_on_slow_link(advice, &figures);
        advise_on_load(advice, &figures);
        advise_on_settings(advice, &figures);
        summary->advice = advice->row_count > 0 ? advice : NULL;
        drop_if_empty(summary, advice);
        list_totals(summary, &figures);
        list_sites(summary, &figures, false);
        list_sites(summary, &figures, true);
        list_ranks(summary, &figures);
        list_links(summary, &figures);
        list_sizes(summary, &figures);
        list_rails(summary, &figures);
    }
    free((void *) figures.ranks);
    free(figures.links);
    return summary;
}
