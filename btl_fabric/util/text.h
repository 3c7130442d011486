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

/* What does not fit is cut off. */
void fab_text_add(struct fab_text *text, const char *format, ...) FAB_PRINTF(2, 3);
void fab_text_add_list(struct fab_text *text, const char *format, va_list arguments)
    FAB_PRINTF(2, 0);

/* Adds a word to a comma-separated list, unless the list has it. */
void fab_text_add_once(struct fab_text *list, const char *word);

/* Replaces the text. */
void fab_text_set(struct fab_text *text, const char *format, ...) FAB_PRINTF(2, 3);

/* Says that `action` failed with the negative libfabric code `status`, and returns the code. */
int fab_text_failure(struct fab_text *text, int status, const char *action);

/* The cause behind a negative libfabric code, with the limit to raise where there is one. */
void fab_text_add_cause(struct fab_text *text, int status);

/* Names a resource limit, such as RLIMIT_NOFILE, and how to raise it. Adds nothing twice. */
void fab_text_add_limit(struct fab_text *text, int resource);

/* Returns the length of the character that starts a string, or 0 if it is not well-formed. */
size_t fab_utf8_decode(const char *string, uint32_t *code);

/*
 * Copies at most `length` bytes of a name from outside into the `size` bytes of `name`, with a ?
 * for whatever a terminal would not show as text. The two may overlap.
 */
void fab_copy_printable(char *name, size_t size, const char *source, size_t length);

/* The same for a string, into an array. */
#define FAB_COPY_NAME(array, string) fab_copy_printable(array, sizeof(array), string, SIZE_MAX)

#endif
