/* SPDX-License-Identifier: BSD-3-Clause */
/* A message for the user, built up in a fixed buffer. */
#include "btl_fabric/util/text.h"

#include <rdma/fi_errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "btl_fabric/util/list.h"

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

static const struct limit {
    int resource;
    int status; /* the error that reaching the limit causes; 0 if only the caller can tell */
    const char *name;
    const char *remedy;
    bool in_bytes;
} limits[] = {
    {RLIMIT_NOFILE, -FI_EMFILE, "descriptor", "ulimit -n", false},
    {RLIMIT_FSIZE, -EFBIG, "file size", "ulimit -f", true},
    {RLIMIT_AS, -FI_ENOMEM, "address space", "ulimit -v", true},
    {RLIMIT_DATA, -FI_ENOMEM, "data size", "ulimit -d", true},
    {RLIMIT_MEMLOCK, 0, "memlock", "ulimit -l", true},
};

static void add_limit(struct fab_text *text, const struct limit *limit)
{
    struct rlimit value;

    if (getrlimit(limit->resource, &value) != 0 || value.rlim_cur == RLIM_INFINITY
        || strstr(text->chars, limit->remedy) != NULL) {
        return;
    }
    fab_text_add(text, " (the %s limit is %llu%s; raise it with %s)", limit->name,
                 (unsigned long long) value.rlim_cur / (limit->in_bytes ? FAB_KIB : 1),
                 limit->in_bytes ? " KiB" : "", limit->remedy);
}

void fab_text_add_limit(struct fab_text *text, int resource)
{
    for (size_t i = 0; i < FAB_COUNT(limits); i++) {
        if (limits[i].resource == resource) {
            add_limit(text, &limits[i]);
        }
    }
}

void fab_text_add_cause(struct fab_text *text, int status)
{
    fab_text_add(text, "%s", fi_strerror(-status));
    for (size_t i = 0; i < FAB_COUNT(limits); i++) {
        if (status != 0 && limits[i].status == status) {
            add_limit(text, &limits[i]);
        }
    }
}

int fab_text_failure(struct fab_text *text, int status, const char *action)
{
    fab_text_set(text, "cannot %s: ", action);
    fab_text_add_cause(text, status);
    return status;
}

size_t fab_utf8_decode(const char *string, uint32_t *code)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *) string;
    size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);

    *code = bytes[0];
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8) {
        return bytes[0] < 0x80;
    }
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code < 0xe000;
    return *code >= least[length] && *code <= 0x10ffff && !surrogate ? length : 0;
}

/* Rejects control characters, line and paragraph separators, and changes of text direction. */
static bool is_printable(uint32_t code)
{
    return code >= ' ' && (code < 0x7f || code >= 0xa0) && (code < 0x2028 || code > 0x202e)
           && (code < 0x2066 || code > 0x2069);
}

void fab_copy_printable(char *name, size_t size, const char *source, size_t length)
{
    length = strnlen(source, fab_min(length, size - 1));
    memmove(name, source, length);
    memset(name + length, 0, size - length);
    for (char *at = name; *at != '\0'; at++) {
        uint32_t code;
        size_t step = fab_utf8_decode(at, &code);

        if (step > 0 && is_printable(code)) {
            at += step - 1;
            continue;
        }
        *at = '?';
        if (step > 1) {
            memmove(at + 1, at + step, size - (size_t) (at + step - name));
        }
    }
}
