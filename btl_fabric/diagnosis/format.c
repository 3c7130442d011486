/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Writes and reads answers and report files, which are lines of NAME=VALUE fields. Each kind of
 * line has one table of fields, which both the writer and the reader use.
 */
#include "btl_fabric/diagnosis/format.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "btl_fabric/util/list.h"

enum field_type {
    NUMBERS, /* one or more, with commas between */
    NAME,
    REPLY
};

struct field {
    const char *name;
    enum field_type type;
    size_t offset;
    size_t size;
};

struct line_kind {
    const char *keyword;
    const struct field *fields;
    size_t field_count;
};

/* A kind of line that follows a "rank" line, once for each item of an array in fab_status. */
struct detail {
    struct line_kind kind;
    size_t count_offset;
    size_t array_offset;
    size_t item_size;
    size_t most;
};

/* clang-format off */
#define SIZE_OF(owner, member) sizeof(((struct owner *) NULL)->member)
#define NAMED(name, owner, member, type) \
    {name, type, offsetof(struct owner, member), SIZE_OF(owner, member)}
#define FIELD(owner, member, type) NAMED(#member, owner, member, type)
#define FRAME(owner, frame) \
    NAMED("place", owner, frame place, NAME), NAMED("object", owner, frame object, NUMBERS), \
    NAMED("offset", owner, frame offset, NUMBERS)
#define JOB(member, type) FIELD(fab_job, member, type)
#define MOMENT(member) FIELD(fab_moment, member, NUMBERS)
#define RANK(member) FIELD(fab_status, member, NUMBERS)
#define FABRIC(member) NAMED(#member, fab_status, fabric.member, NUMBERS)
#define LINK(member) FIELD(fab_link_status, member, NUMBERS)
#define ENVELOPE(member) FIELD(fab_envelope, member, NUMBERS)
#define KIND(keyword) {#keyword, keyword##_fields, FAB_COUNT(keyword##_fields)}
#define ITEMS_OF(array) FAB_COUNT(((struct fab_status *) NULL)->array)
#define DETAIL(keyword, count, array) \
    {KIND(keyword), offsetof(struct fab_status, count), offsetof(struct fab_status, array), \
     SIZE_OF(fab_status, array) / ITEMS_OF(array), ITEMS_OF(array)}

static const struct field job_fields[] = {
    JOB(id, NUMBERS), JOB(size, NUMBERS), JOB(program, NAME), JOB(scheduler_job, NAME),
    JOB(started, NUMBERS), JOB(ended, NUMBERS),
};

static const struct field moment_fields[] = {
    MOMENT(at), MOMENT(elapsed), MOMENT(inside), MOMENT(bytes), MOMENT(resent),
};

static const struct field rank_fields[] = {
    RANK(rank), FIELD(fab_status, reply, REPLY), FIELD(fab_status, host, NAME),
    NAMED("provider", fab_status, fabric.provider, NAME),
    RANK(pid), FABRIC(crowding), FABRIC(spins), FABRIC(fixed_window), RANK(unseen_peers),
    RANK(interfaces),
    RANK(elapsed), RANK(inside), RANK(away_for), RANK(waiting_for), RANK(quiet_for),
    RANK(idle_for), RANK(in_call_for), RANK(locked_for), RANK(moves), RANK(threads_may_wake),
    FABRIC(in_flight), RANK(starting), RANK(finalizing), RANK(ending), RANK(stall_reported),
    FABRIC(messages), FABRIC(bytes), FABRIC(packets), FABRIC(resent), FABRIC(links_lost),
    FABRIC(credit_stalls), FABRIC(segments), FABRIC(retransmitted),
    RANK(message_sizes), RANK(transfer_sizes), FABRIC(sent), FABRIC(read),
    NAMED("knows_queues", fab_status, queues.are_known, NUMBERS),
    NAMED("untold", fab_status, queues.untold, NUMBERS),
    NAMED("call", fab_status, last_seen.call, NAME), FRAME(fab_status, last_seen.caller.),
};

static const struct field link_fields[] = {
    LINK(peer), LINK(bytes), LINK(round_trip_us), LINK(timed_bytes), LINK(timed_us),
    LINK(congested), LINK(segments), LINK(retransmitted),
    LINK(silent_for), LINK(stuck_for), LINK(congested_for), LINK(rate), LINK(delay_us),
    LINK(loss_permille),
};

static const struct field rail_fields[] = {
    FIELD(fab_rail_status, name, NAME), FIELD(fab_rail_status, bytes, NUMBERS),
};

static const struct field object_fields[] = {
    FIELD(fab_object, path, NAME), FIELD(fab_object, build_id, NAME),
};

static const struct field site_fields[] = {
    FIELD(fab_call_site, call, NAME), FRAME(fab_call_site, caller.), FIELD(fab_call_site, time, NUMBERS),
};

static const struct field frame_fields[] = {FRAME(fab_location, )};

static const struct field unmatched_fields[] = {
    ENVELOPE(has_arrived), ENVELOPE(holds_sender), ENVELOPE(peer), ENVELOPE(tag),
    ENVELOPE(communicator),
};

static const struct line_kind job_line = KIND(job);
static const struct line_kind moment_line = KIND(moment);
static const struct line_kind rank_line = KIND(rank);

static const struct detail details[] = {
    DETAIL(link, fabric.link_count, fabric.links),
    DETAIL(rail, fabric.rail_count, fabric.rails),
    DETAIL(object, object_count, objects),
    DETAIL(site, site_count, sites),
    DETAIL(frame, frame_count, stack),
    DETAIL(unmatched, queues.count, queues.envelopes),
};
/* clang-format on */

const char *const fab_reply_names[FAB_REPLY_COUNT] = {
    [FAB_REPLY_UNASKED] = "unasked",         [FAB_REPLY_ANSWERED] = "answered",
    [FAB_REPLY_STOPPED] = "stopped",         [FAB_REPLY_DEAD] = "dead",
    [FAB_REPLY_UNREACHABLE] = "unreachable",
};

struct fab_job *fab_job_create(size_t size)
{
    struct fab_job *job = calloc(1, sizeof(*job) + size * sizeof(job->ranks[0]));

    for (size_t i = 0; job != NULL && i < size; i++) {
        job->ranks[job->size++].rank = i;
    }
    return job;
}

/* Writing */

static void write_numbers(FILE *file, const char *name, const uint64_t *numbers, size_t count)
{
    while (count > 0 && numbers[count - 1] == 0) {
        count--;
    }
    if (count > 0) {
        fprintf(file, " %s=%" PRIu64, name, numbers[0]);
    }
    for (size_t i = 1; i < count; i++) {
        fprintf(file, ",%" PRIu64, numbers[i]);
    }
}

static void write_name(FILE *file, const char *name, const char *value)
{
    if (*value != '\0') {
        fprintf(file, " %s=", name);
    }
    for (const unsigned char *at = (const unsigned char *) value; *at != '\0'; at++) {
        fprintf(file, *at > ' ' && *at <= '~' && *at != '%' ? "%c" : "%%%02X", *at);
    }
}

static void write_line(FILE *file, const struct line_kind *kind, const void *object)
{
    fputs(kind->keyword, file);
    for (const struct field *field = kind->fields; field < kind->fields + kind->field_count;
         field++) {
        const void *value = (const char *) object + field->offset;

        if (field->type == NUMBERS) {
            write_numbers(file, field->name, value, field->size / sizeof(uint64_t));
        } else {
            write_name(file, field->name,
                       field->type == NAME ? value
                                           : fab_reply_names[*(const enum fab_reply *) value]);
        }
    }
    fputc('\n', file);
}

static void write_status(FILE *file, const struct fab_status *status)
{
    write_line(file, &rank_line, status);
    for (const struct detail *detail = details; detail < details + FAB_COUNT(details); detail++) {
        const char *bytes = (const char *) status;
        const size_t *count = (const void *) (bytes + detail->count_offset);

        for (size_t i = 0; i < *count; i++) {
            write_line(file, &detail->kind, bytes + detail->array_offset + i * detail->item_size);
        }
    }
}

void fab_write_answer(FILE *file, const struct fab_status *status)
{
    write_status(file, status);
    fputs(FAB_LAST_LINE, file);
}

void fab_write_report(FILE *file, const struct fab_job *job)
{
    fprintf(file, FAB_REPORT_MAGIC "%d\n", FAB_REPORT_VERSION);
    write_line(file, &job_line, job);
    for (size_t i = 0; i < job->moment_count; i++) {
        write_line(file, &moment_line, &job->moments[i]);
    }
    for (size_t i = 0; i < job->size; i++) {
        write_status(file, &job->ranks[i]);
    }
    fputs(FAB_LAST_LINE, file);
}

/* Reading. A line is a string that ends with a newline. */

static bool is_word(const char *text, size_t length, const char *word)
{
    return length == strlen(word) && memcmp(text, word, length) == 0;
}

static bool is_kind(const char *line, const struct line_kind *kind)
{
    return is_word(line, strcspn(line, " \r\n"), kind->keyword);
}

static bool is_last(const char *line)
{
    return is_word(line, strcspn(line, "\r\n"), "end");
}

static bool read_numbers(const char *text, const char *end, uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count && isdigit((unsigned char) *text); i++) {
        char *rest;

        numbers[i] = strtoull(text, &rest, 10);
        if (numbers[i] > INT64_MAX || (rest != end && *rest != ',')) {
            return false;
        }
        if (rest == end) {
            return true;
        }
        text = rest + 1;
    }
    return false;
}

static void read_name(const char *text, const char *end, char *name, size_t size)
{
    size_t length = 0;

    for (; text < end && length < size; text++) {
        if (*text == '%' && isxdigit((unsigned char) text[1])
            && isxdigit((unsigned char) text[2])) {
            name[length++] = (char) strtoul((char[]){text[1], text[2], '\0'}, NULL, 16);
            text += 2;
        } else {
            name[length++] = *text;
        }
    }
    fab_copy_printable(name, size, name, length);
}

static bool read_value(const struct field *field, const char *text, const char *end, void *value)
{
    if (field->type == NUMBERS) {
        return read_numbers(text, end, value, field->size / sizeof(uint64_t));
    }
    if (field->type == NAME) {
        read_name(text, end, value, field->size);
        return true;
    }
    for (enum fab_reply reply = 0; reply < FAB_REPLY_COUNT; reply++) {
        if (is_word(text, (size_t) (end - text), fab_reply_names[reply])) {
            *(enum fab_reply *) value = reply;
        }
    }
    return true;
}

/* Skips unknown fields, which a later release may have added. */
static bool read_line(const char *line, const struct line_kind *kind, void *object)
{
    for (line += strlen(kind->keyword); *line == ' ';) {
        const char *name = line + 1;
        size_t length = strcspn(name, "= \r\n");

        line = name + strcspn(name, " \r\n");
        for (size_t i = 0; i < kind->field_count && name[length] == '='; i++) {
            const struct field *field = &kind->fields[i];

            if (is_word(name, length, field->name)
                && !read_value(field, name + length + 1, line, (char *) object + field->offset)) {
                return false;
            }
        }
    }
    return true;
}

/*
 * Reads one of the lines that follow a "rank" line. Ignores other lines, and any for which the
 * array has no room. Returns false if the line is damaged.
 */
static bool read_detail(const char *line, struct fab_status *status)
{
    for (const struct detail *detail = details; detail < details + FAB_COUNT(details); detail++) {
        size_t *count = (void *) ((char *) status + detail->count_offset);
        char *item = (char *) status + detail->array_offset + *count * detail->item_size;

        if (is_kind(line, &detail->kind) && *count < detail->most) {
            if (!read_line(line, &detail->kind, item)) {
                return false;
            }
            ++*count;
        }
    }
    return true;
}

/*
 * Returns false at the end of the file, and for a line that is unfinished, too long or has a NUL.
 */
static bool next_line(FILE *file, char line[FAB_LINE_MAX])
{
    return fgets(line, FAB_LINE_MAX, file) != NULL && strchr(line, '\n') != NULL;
}

bool fab_read_answer(const char *text, size_t length, uint64_t rank, struct fab_status *status)
{
    FILE *file = length > 0 ? fmemopen((void *) text, length, "r") : NULL;
    char line[FAB_LINE_MAX];
    bool valid;

    if (file == NULL) {
        return false;
    }
    memset(status, 0, sizeof(*status));
    valid = next_line(file, line) && is_kind(line, &rank_line)
            && read_line(line, &rank_line, status) && status->rank == rank;
    while (valid && !is_last(line)) {
        valid = next_line(file, line) && read_detail(line, status);
    }
    fclose(file);
    return valid;
}

static bool check_version(FILE *file, char line[FAB_LINE_MAX], struct fab_text *error)
{
    const size_t start = strlen(FAB_REPORT_MAGIC);
    uint64_t version;

    if (!next_line(file, line) || strncmp(line, FAB_REPORT_MAGIC, start) != 0
        || !read_numbers(line + start, line + strcspn(line, "\r\n"), &version, 1)) {
        fab_text_set(error, "%s",
                     ferror(file) ? strerror(errno) : "it is not a report file of btl/fabric");
        return false;
    }
    if (version != FAB_REPORT_VERSION) {
        fab_text_set(error,
                     "it has version %" PRIu64 " of the format, and this release reads version %d",
                     version, FAB_REPORT_VERSION);
        return false;
    }
    return true;
}

static struct fab_job *read_head(FILE *file, char line[FAB_LINE_MAX], struct fab_text *error)
{
    struct fab_job head = {0};
    struct fab_job *job;

    if (!next_line(file, line) || !is_kind(line, &job_line) || !read_line(line, &job_line, &head)) {
        fab_text_set(error, "it ends or is damaged before it names its job");
        return NULL;
    }
    if (head.size < 1 || head.size > FAB_JOB_SIZE_MAX) {
        fab_text_set(error, "its job has %" PRIu64 " ranks, and a report file holds from 1 to %d",
                     head.size, FAB_JOB_SIZE_MAX);
        return NULL;
    }
    job = fab_job_create(head.size);
    if (job == NULL) {
        fab_text_set(error, "out of memory");
        return NULL;
    }
    *job = head;
    return job;
}

/* `*latest` is the status of the last "rank" line, to which the detail lines belong. */
static bool read_entry(const char *line, struct fab_job *job, struct fab_status **latest)
{
    if (is_kind(line, &moment_line) && job->moment_count < FAB_MOMENTS_MAX) {
        struct fab_moment moment = {0};

        if (!read_line(line, &moment_line, &moment)) {
            return false;
        }
        job->moments[job->moment_count++] = moment;
    } else if (is_kind(line, &rank_line)) {
        struct fab_status status = {0};

        if (!read_line(line, &rank_line, &status) || status.rank >= job->size
            || (*latest != NULL && status.rank <= (*latest)->rank)) {
            return false;
        }
        *latest = &job->ranks[status.rank];
        **latest = status;
    }
    return *latest == NULL || read_detail(line, *latest);
}

struct fab_job *fab_read_report(FILE *file, struct fab_text *error)
{
    char line[FAB_LINE_MAX];
    struct fab_job *job = check_version(file, line, error) ? read_head(file, line, error) : NULL;
    struct fab_status *latest = NULL;

    for (size_t length = 0; job != NULL; length += strlen(line)) {
        job->cut_short =
            length > FAB_REPORT_MAX || !next_line(file, line) || !read_entry(line, job, &latest);
        if (job->cut_short || is_last(line)) {
            break;
        }
    }
    return job;
}
