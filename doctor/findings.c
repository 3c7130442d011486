/* SPDX-License-Identifier: BSD-3-Clause */
/* The list of findings, and the packed form in which hosts exchange it. */
#include "doctor/findings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "btl_fabric/util/text.h"
#include "doctor/support.h"

const char *severity_name(enum severity severity)
{
    static const char *const names[] = {
        [SEVERITY_OK] = "ok", [SEVERITY_WARNING] = "warning", [SEVERITY_ERROR] = "error"};

    return names[severity];
}

static struct finding *insert(struct findings *findings, size_t place, enum severity severity,
                              const char *check, const char *summary, const char *remedy)
{
    struct finding *list =
        allocated(reallocarray(findings->list, findings->count + 1, sizeof(*list)));

    memmove(&list[place + 1], &list[place], (findings->count - place) * sizeof(*list));
    list[place] = (struct finding){.severity = severity,
                                   .check = allocated(strdup(check)),
                                   .summary = allocated(strdup(summary)),
                                   .remedy = allocated(strdup(remedy))};
    findings->list = list;
    findings->count++;
    return &list[place];
}

void found_ok(struct findings *findings, const char *check, const char *format, ...)
{
    struct fab_text summary = {0};
    va_list arguments;

    va_start(arguments, format);
    fab_text_add_list(&summary, format, arguments);
    va_end(arguments);
    insert(findings, findings->count, SEVERITY_OK, check, summary.chars, "");
}

struct finding *found_fault(struct findings *findings, enum severity severity, const char *check,
                            const char *remedy, const char *format, ...)
{
    struct fab_text summary = {0};
    va_list arguments;

    va_start(arguments, format);
    fab_text_add_list(&summary, format, arguments);
    va_end(arguments);
    return insert(findings, findings->count, severity, check, summary.chars, remedy);
}

void finding_add_host(struct finding *finding, size_t host)
{
    finding->hosts = allocated(reallocarray(finding->hosts, finding->host_count + 1, sizeof(host)));
    finding->hosts[finding->host_count++] = host;
}

size_t findings_count(const struct findings *findings, enum severity severity)
{
    size_t count = 0;

    for (size_t i = 0; i < findings->count; i++) {
        count += findings->list[i].severity == severity;
    }
    return count;
}

void findings_free(struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        free(findings->list[i].check);
        free(findings->list[i].summary);
        free(findings->list[i].remedy);
        free(findings->list[i].hosts);
    }
    free(findings->list);
}

/* Each finding is a byte of severity and three terminated strings. */
char *findings_pack(const struct findings *findings, size_t *size)
{
    char *packed = NULL;
    FILE *stream = allocated(open_memstream(&packed, size));

    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->list[i];

        fprintf(stream, "%c%s%c%s%c%s%c", finding->severity, finding->check, '\0', finding->summary,
                '\0', finding->remedy, '\0');
    }
    fclose(stream);
    return allocated(packed);
}

/* A new finding is inserted after the other findings of the same check. */
static struct finding *find_or_insert(struct findings *findings, enum severity severity,
                                      const char *check, const char *summary, const char *remedy)
{
    size_t place = findings->count;

    for (size_t i = 0; i < findings->count; i++) {
        struct finding *finding = &findings->list[i];

        if (strcmp(finding->check, check) != 0) {
            continue;
        }
        if (finding->severity == severity && strcmp(finding->summary, summary) == 0) {
            return finding;
        }
        place = i + 1;
    }
    return insert(findings, place, severity, check, summary, remedy);
}

static const char *take_string(const char **cursor, const char *end)
{
    const char *string = *cursor;
    const char *terminator = memchr(string, '\0', (size_t) (end - string));

    if (terminator == NULL) {
        die("a host sent a malformed report");
    }
    *cursor = terminator + 1;
    return string;
}

void findings_merge(struct findings *findings, size_t host, const char *packed, size_t size)
{
    const char *end = packed + size;

    while (packed < end) {
        enum severity severity = (enum severity) fab_min((uint8_t) *packed++, SEVERITY_ERROR);
        const char *check = take_string(&packed, end);
        const char *summary = take_string(&packed, end);
        const char *remedy = take_string(&packed, end);

        finding_add_host(find_or_insert(findings, severity, check, summary, remedy), host);
    }
}
