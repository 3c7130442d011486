/* SPDX-License-Identifier: BSD-3-Clause */
/* A report file as a few small tables, which the terminal and the page both show. */
#ifndef DOCTOR_SUMMARY_H
#define DOCTOR_SUMMARY_H

#include <stdio.h>

#include "btl_fabric/diagnosis/verdict.h"

enum {
    TABLE_COLUMNS = 6,
    TABLE_ROWS = 12,
    TABLES_MAX = 10
};

/* A table with one column is a list of sentences. In a wider one, the first row is the heading. */
struct table {
    const char *title;
    size_t column_count;
    size_t row_count;
    struct fab_text cells[TABLE_ROWS][TABLE_COLUMNS];
};

struct summary {
    const struct fab_job *job;
    struct fab_text title;
    struct fab_text outcome;
    /*
     * `diagnosis` is the verdict on the ranks' last statuses in the file. It is filled in only if
     * the job had not reached MPI_Finalize and the file is whole.
     */
    bool has_diagnosis;
    struct fab_diagnosis diagnosis;
    const struct table *advice; /* NULL if there is none */
    size_t table_count;
    struct table tables[TABLES_MAX];
};

/* The caller must free the result. */
struct summary *summarize(const struct fab_job *job);

void print_page(FILE *file, const struct summary *summary);
void print_summary_as_json(const struct summary *summary);

/* In bytes a second; 0 where too little has been timed. */
double rate_of(const struct fab_link_status *link);

/* Returns 0 if `whole` is 0, and never more than 100. */
static inline double percent(double part, double whole)
{
    return whole > 0 ? 100 * (part < whole ? part : whole) / whole : 0;
}

#endif
