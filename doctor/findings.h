/* SPDX-License-Identifier: BSD-3-Clause */
/* What the checks found, on which hosts, and how to mend it. */
#ifndef DOCTOR_FINDINGS_H
#define DOCTOR_FINDINGS_H

#include "btl_fabric/util/basics.h"

enum severity {
    SEVERITY_OK,
    SEVERITY_WARNING,
    SEVERITY_ERROR
};

struct finding {
    enum severity severity;
    char *check;
    char *summary;
    char *remedy;  /* empty where all is well */
    size_t *hosts; /* indices into the report's hosts */
    size_t host_count;
};

struct findings {
    struct finding *list;
    size_t count;
};

const char *severity_name(enum severity severity);

void found_ok(struct findings *findings, const char *check, const char *format, ...)
    FAB_PRINTF(3, 4);

/* The returned pointer is valid until the next finding is added. */
struct finding *found_fault(struct findings *findings, enum severity severity, const char *check,
                            const char *remedy, const char *format, ...) FAB_PRINTF(5, 6);

void finding_add_host(struct finding *finding, size_t host);
size_t findings_count(const struct findings *findings, enum severity severity);
void findings_free(struct findings *findings);

/* Serialises the findings for findings_merge. The caller must free the result. */
char *findings_pack(const struct findings *findings, size_t *size);

/* Adds one host's packed findings. A finding that several hosts share is kept once. */
void findings_merge(struct findings *findings, size_t host, const char *packed, size_t size);

#endif
