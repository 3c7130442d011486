/* SPDX-License-Identifier: BSD-3-Clause */
/* The text of a rank's answer and of the report file. docs/report-file.md is its specification. */
#ifndef FAB_FORMAT_H
#define FAB_FORMAT_H

#include <stdio.h>

#include "btl_fabric/common/contact.h"
#include "btl_fabric/diagnosis/status.h"
#include "btl_fabric/util/text.h"

#define FAB_REPORT_MAGIC "btl-fabric-report "
#define FAB_LAST_LINE "end\n"

enum {
    FAB_REPORT_VERSION = 1,
    FAB_LINE_MAX = 16 * 1024,
    FAB_REPORT_MAX = 256 << 20,
};

extern const char *const fab_reply_names[FAB_REPLY_COUNT];

void fab_write_answer(FILE *file, const struct fab_status *status);

/* Returns false unless `text` is a complete answer from `rank`. */
bool fab_read_answer(const char *text, size_t length, uint64_t rank, struct fab_status *status);

void fab_write_report(FILE *file, const struct fab_job *job);

/* Returns a job that the caller must free, or NULL with the reason in `error`. */
struct fab_job *fab_read_report(FILE *file, struct fab_text *error);

#endif
