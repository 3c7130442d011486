/* SPDX-License-Identifier: BSD-3-Clause */
/* Parsers for parameter values, tolerant of the ways in which people type and paste them. */
#include "btl_fabric/settings/values.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "btl_fabric/util/list.h"

#define BLANKS " \t\r\n"

/* What web pages and word processors put in place of plain characters, in UTF-8. */
static const struct {
    const char *typeset;
    const char *plain;
} lookalikes[] = {
    {u8"\u00a0", " "},  {u8"\u2007", " "}, {u8"\u202f", " "}, {u8"\u2009", " "}, {u8"\u3000", " "},
    {u8"\u200b", ""},   {u8"\ufeff", ""},  {u8"\u2018", "'"}, {u8"\u2019", "'"}, {u8"\u201c", "\""},
    {u8"\u201d", "\""}, {u8"\u2011", "-"}, {u8"\u2013", "-"},
};

/* Returns false if the copy had to be truncated. */
static bool copy_as_plain_text(const char *value, char *copy, size_t size)
{
    size_t length = 0;

    while (*value != '\0' && length < size - 1) {
        const char *plain = value;
        size_t taken = 1;

        for (size_t i = 0; i < FAB_COUNT(lookalikes); i++) {
            if (strncmp(value, lookalikes[i].typeset, strlen(lookalikes[i].typeset)) == 0) {
                plain = lookalikes[i].plain;
                taken = strlen(lookalikes[i].typeset);
            }
        }
        copy[length] = *plain;
        length += *plain != '\0';
        value += taken;
    }
    copy[length] = '\0';
    return *value == '\0';
}

bool fab_is_ascii(const char *text)
{
    while (*text != '\0' && isascii((unsigned char) *text)) {
        text++;
    }
    return *text == '\0';
}

/* A value from a parameter file is the whole rest of its line, including any # comment. */
static size_t length_before_comment(const char *value)
{
    size_t length = 0;

    while (
        value[length] != '\0'
        && (value[length] != '#' || (length > 0 && !isblank((unsigned char) value[length - 1])))) {
        length++;
    }
    return length;
}

bool fab_trim(const char *value, char *trimmed, size_t size)
{
    static const char padding[] = BLANKS "\"'";
    bool whole = copy_as_plain_text(value, trimmed, size);
    const char *start = trimmed + strspn(trimmed, padding);
    size_t length = length_before_comment(start);

    whole |= start[length] == '#';
    while (length > 0 && strchr(padding, start[length - 1]) != NULL) {
        length--;
    }
    memmove(trimmed, start, length);
    trimmed[length] = '\0';
    return whole;
}

/* Returns what follows the number and its blanks, or NULL. */
static const char *take_number(const char *text, uint64_t *number)
{
    char *end;

    text += strspn(text, BLANKS);
    if (!isdigit((unsigned char) *text)) {
        return NULL;
    }
    errno = 0;
    *number = strtoull(text, &end, 10);
    return errno == 0 ? end + strspn(end, BLANKS) : NULL;
}

bool fab_parse_number(const char *value, uint64_t least, uint64_t most, uint64_t *number)
{
    uint64_t parsed = 0;
    const char *rest = take_number(value, &parsed);

    if (rest == NULL || *rest != '\0' || parsed < least || parsed > most) {
        return false;
    }
    *number = parsed;
    return true;
}

bool fab_parse_range(const char *value, uint64_t least, uint64_t most, uint64_t *low,
                     uint64_t *high)
{
    uint64_t first = 0;
    const char *rest = take_number(value, &first);

    if (rest == NULL || first < least
        || !fab_parse_number(*rest == '-' ? rest + 1 : value, first, most, high)) {
        return false;
    }
    *low = first;
    return true;
}

bool fab_parse_size(const char *value, size_t least, size_t most, size_t *size)
{
    static const char *const units[] = {"",   "b",   "",  "k",  "kb",  "kib", "m",
                                        "mb", "mib", "g", "gb", "gib", NULL};
    uint64_t count = 0;
    const char *rest = take_number(value, &count);
    size_t unit;
    size_t shift;

    if (rest == NULL || !fab_parse_choice(rest, units, &unit)) {
        return false;
    }
    shift = 10 * (unit / 3); /* `units` has three spellings for each power of 1024 */
    if (count > most >> shift || count << shift < least) {
        return false;
    }
    *size = count << shift;
    return true;
}

/* Returns what follows the number, which may have three decimals, or NULL. */
static const char *take_thousandths(const char *text, uint64_t most, uint64_t *thousandths)
{
    uint64_t whole = 0;
    const char *rest = take_number(text, &whole);

    if (rest == NULL || whole > most) {
        return NULL;
    }
    *thousandths = 1000 * whole;
    if (rest[0] == '.' && isdigit((unsigned char) rest[1])) {
        rest++;
        for (uint64_t weight = 100; weight > 0 && isdigit((unsigned char) *rest); weight /= 10) {
            *thousandths += weight * (uint64_t) (*rest++ - '0');
        }
    }
    return isdigit((unsigned char) *rest) ? NULL : rest + strspn(rest, BLANKS);
}

/* Returns what follows the unit and its blanks, or NULL. */
static const char *take_unit(const char *text, uint64_t *milliseconds)
{
    static const struct {
        const char *spellings[7];
        uint64_t milliseconds;
    } units[] = {{{"ms", "msec"}, 1},
                 {{"s", "sec", "secs", "second", "seconds"}, 1000},
                 {{"m", "min", "mins", "minute", "minutes"}, 60000},
                 {{"h", "hr", "hrs", "hour", "hours"}, 3600000},
                 {{"d", "day", "days"}, 86400000}};
    char word[sizeof("seconds")] = "";
    size_t length = strcspn(text, BLANKS "0123456789");
    size_t choice;

    if (length >= sizeof(word)) {
        return NULL;
    }
    memcpy(word, text, length);
    for (size_t i = 0; i < FAB_COUNT(units); i++) {
        if (fab_parse_choice(word, units[i].spellings, &choice)) {
            *milliseconds = units[i].milliseconds;
            return text + length + strspn(text + length, BLANKS);
        }
    }
    return NULL;
}

bool fab_parse_duration(const char *value, uint64_t most, uint64_t *seconds)
{
    const uint64_t million = 1000000;
    uint64_t microseconds = 0;
    const char *rest = value;

    do {
        bool is_first = rest == value;
        uint64_t thousandths = 0;
        uint64_t unit = 1000;

        rest = take_thousandths(rest, 1000 * most, &thousandths);
        /* Only a number by itself may lack its unit: "1h30" could mean minutes or seconds. */
        if (rest != NULL && !(is_first && *rest == '\0')) {
            rest = take_unit(rest, &unit);
        }
        if (rest == NULL || thousandths > (most * million - microseconds) / unit) {
            return false;
        }
        microseconds += thousandths * unit;
    } while (*rest != '\0');
    if (microseconds % million != 0) {
        return false;
    }
    *seconds = microseconds / million;
    return true;
}

bool fab_parse_choice(const char *value, const char *const *names, size_t *choice)
{
    for (size_t i = 0; names[i] != NULL; i++) {
        if (strcasecmp(value, names[i]) == 0) {
            *choice = i;
            return true;
        }
    }
    return false;
}

bool fab_parse_switch(const char *value, bool *on)
{
    static const char *const off_then_on[] = {"0",   "1",  "false",    "true",    "no", "yes",
                                              "off", "on", "disabled", "enabled", NULL};
    size_t choice;

    if (!fab_parse_choice(value, off_then_on, &choice)) {
        return false;
    }
    *on = choice % 2 == 1;
    return true;
}

bool fab_parse_words(const char *value, struct fab_words *words)
{
    static const char separators[] = BLANKS ",";
    struct fab_words parsed = {0};

    for (value += strspn(value, separators); *value != '\0'; value += strspn(value, separators)) {
        size_t length = strcspn(value, separators);

        if (parsed.count == FAB_WORDS_MAX || length >= FAB_WORD_SIZE) {
            return false;
        }
        memcpy(parsed.word[parsed.count++], value, length);
        value += length;
    }
    *words = parsed;
    return true;
}
