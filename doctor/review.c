/* SPDX-License-Identifier: BSD-3-Clause */
/* Implements --report: loads the report file, prints the summary, and writes the HTML file. */
#include "doctor/review.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "btl_fabric/diagnosis/format.h"
#include "doctor/lines.h"
#include "doctor/summary.h"
#include "doctor/support.h"

/* `path` may be a pipe. O_NONBLOCK keeps the open from waiting for a pipe that has no writer. */
static struct fab_job *load(const char *path, struct stat *status)
{
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct fab_text error;
    struct fab_job *job;
    FILE *file;

    if (descriptor < 0 || fstat(descriptor, status) != 0 || fcntl(descriptor, F_SETFL, 0) != 0) {
        die("cannot read %s: %s%s", path, strerror(errno),
            errno == ENOENT ? "; a job writes its report file on the host of rank 0" : "");
    }
    if (status->st_size > FAB_REPORT_MAX) {
        die("cannot read %s: it has %jd bytes, and a report file at most %d MiB", path,
            (intmax_t) status->st_size, FAB_REPORT_MAX >> 20);
    }
    file = allocated(fdopen(descriptor, "r"));
    job = fab_read_report(file, &error);
    fclose(file);
    if (job == NULL) {
        die("cannot read %s: %s", path, error.chars);
    }
    return job;
}

static void print_table(const struct table *table)
{
    int widths[TABLE_COLUMNS] = {0};

    for (size_t row = 0; row < table->row_count; row++) {
        for (size_t column = 0; column < table->column_count; column++) {
            widths[column] =
                (int) fab_max((size_t) widths[column], table->cells[row][column].length);
        }
    }
    printf("\n%s\n", table->title);
    for (size_t row = 0; row < table->row_count; row++) {
        for (size_t column = 0; column < table->column_count; column++) {
            int width = table->column_count == 1 ? 0 : widths[column];

            printf(column == 0 ? "  %-*s" : "  %*s", width, table->cells[row][column].chars);
        }
        putchar('\n');
    }
}

static void print_summary(const struct summary *summary)
{
    printf("%s\n%s\n", summary->title.chars, summary->outcome.chars);
    for (size_t i = 0; i < summary->table_count; i++) {
        print_table(&summary->tables[i]);
    }
}

static void write_page(const char *path, const struct stat *source, const struct summary *summary)
{
    struct stat status;
    FILE *file;

    if (stat(path, &status) == 0 && status.st_dev == source->st_dev
        && status.st_ino == source->st_ino) {
        die("--html: %s is the report file itself", path);
    }
    file = fopen(path, "we");
    if (file != NULL) {
        print_page(file, summary);
    }
    if (file == NULL || fflush(file) != 0 || ferror(file) || fclose(file) != 0) {
        die("cannot write %s: %s", path, strerror(errno));
    }
}

int review(const char *path, const char *page, bool json)
{
    struct stat source;
    struct fab_job *job = load(path, &source);
    struct summary *summary;

    find_source_lines(job);
    summary = summarize(job);
    if (json) {
        print_summary_as_json(summary);
    } else {
        print_summary(summary);
    }
    if (page != NULL) {
        write_page(page, &source, summary);
    }
    free(summary);
    free(job);
    return EXIT_SUCCESS;
}
