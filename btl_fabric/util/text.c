/* SPDX-License-Identifier: BSD-3-Clause */
/* A message for the user, built up in a fixed buffer. */
#include "btl_fabric/util/text.h"

#include <rdma/fi_errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

void fab_text_clear(struct fab_text *text)
{
    text->length = 0;
    text->chars[0] = '\0';
}

void fab_text_add_list(struct fab_text *text, const char *format, va_list arguments)
{
    size_t room = sizeof(text->chars) - text->length;
    int written = vsnprintf(text->chars + text->length, room, format, arguments);

    if (written > 0) {
        text->length += fab_min((size_t) written, room - 1);
    }
}

void fab_text_add(struct fab_text *text, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    fab_text_add_list(text, format, arguments);
    va_end(arguments);
}

void fab_text_set(struct fab_text *text, const char *format, ...)
{
    va_list arguments;

    fab_text_clear(text);
    va_start(arguments, format);
    fab_text_add_list(text, format, arguments);
    va_end(arguments);
}

void fab_text_add_once(struct fab_text *list, const char *word)
{
    size_t length = strlen(word);

    for (const char *item = list->chars; *item != '\0'; item += strspn(item, ", ")) {
        size_t item_length = strcspn(item, ",");

        if (item_length == length && memcmp(item, word, length) == 0) {
            return;
        }
        item += item_length;
    }
    fab_text_add(list, "%s%s", list->length > 0 ? ", " : "", word);
}

void fab_text_add_cause(struct fab_text *text, int status)
{
    struct rlimit limit;

    fab_text_add(text, "%s", fi_strerror(-status));
    if (status == -FI_EMFILE && getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        fab_text_add(text, " (the descriptor limit is %llu; raise it with ulimit -n)",
                     (unsigned long long) limit.rlim_cur);
    }
}

int fab_text_failure(struct fab_text *text, int status, const char *action)
{
    fab_text_set(text, "cannot %s: ", action);
    fab_text_add_cause(text, status);
    return status;
}
