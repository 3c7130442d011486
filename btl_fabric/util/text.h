/* SPDX-License-Identifier: BSD-3-Clause */
/* A message for the user, built up in a fixed buffer. */
#ifndef FAB_TEXT_H
#define FAB_TEXT_H

#include <stdarg.h>

#include "btl_fabric/util/basics.h"

struct fab_text {
    size_t length;
    char chars[768];
};

void fab_text_clear(struct fab_text *text);

/* These two append to the text, and cut off whatever does not fit. */
void fab_text_add(struct fab_text *text, const char *format, ...) FAB_PRINTF(2, 3);
void fab_text_add_list(struct fab_text *text, const char *format, va_list arguments)
    FAB_PRINTF(2, 0);

/* Adds `word` to a comma-separated list, unless the list contains it already. */
void fab_text_add_once(struct fab_text *list, const char *word);

/* Replaces the text. */
void fab_text_set(struct fab_text *text, const char *format, ...) FAB_PRINTF(2, 3);

/*
 * Sets the text to say that `action` failed with the negative libfabric code `status`, and returns
 * `status`.
 */
int fab_text_failure(struct fab_text *text, int status, const char *action);

/* Appends the meaning of a negative libfabric code, and any resource limit to raise for it. */
void fab_text_add_cause(struct fab_text *text, int status);

/*
 * Appends the value of a resource limit, such as RLIMIT_NOFILE, and how to raise it. Appends
 * nothing if there is no limit, or if the text mentions the limit already.
 */
void fab_text_add_limit(struct fab_text *text, int resource);

/* Decodes the first character of `string`. Returns its length, or 0 if it is malformed. */
size_t fab_utf8_decode(const char *string, uint32_t *code);

/*
 * Copies at most `length` bytes of the untrusted name `source` into the `size` bytes of `name`,
 * with a ? for whatever a terminal would not show as text. `source` and `name` may overlap.
 */
void fab_copy_printable(char *name, size_t size, const char *source, size_t length);

/* fab_copy_printable from a null-terminated string into an array. */
#define FAB_COPY_NAME(array, string) fab_copy_printable(array, sizeof(array), string, SIZE_MAX)

#endif
