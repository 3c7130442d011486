/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Looks up source lines with elfutils' libdw. The frames are sorted by file and address, so that
 * each file is opened only once.
 */
#include "doctor/lines.h"

#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "btl_fabric/util/text.h"
#include "doctor/support.h"

struct lookup {
    const struct fab_object *object;
    struct fab_location *frame;
    bool is_of_stack;
};

struct lookups {
    struct lookup *list;
    size_t count;
};

/* What is known of an address. Either text may be empty. */
struct names {
    struct fab_text function;
    struct fab_text line;
    uint64_t within_function;
};

static void add_lookup(struct lookups *lookups, const struct fab_status *status,
                       struct fab_location *frame, bool is_of_stack)
{
    if (frame->object > 0 && frame->object <= status->object_count) {
        lookups->list[lookups->count++] =
            (struct lookup){&status->objects[frame->object - 1], frame, is_of_stack};
    }
}

static int compare_objects(const struct fab_object *a, const struct fab_object *b)
{
    int order = strcmp(a->path, b->path);

    return order != 0 ? order : strcmp(a->build_id, b->build_id);
}

static int compare_lookups(const void *left, const void *right)
{
    const struct lookup *a = left;
    const struct lookup *b = right;
    int order = compare_objects(a->object, b->object);

    return order != 0
               ? order
               : (a->frame->offset > b->frame->offset) - (a->frame->offset < b->frame->offset);
}

static struct lookups list_lookups(struct fab_job *job)
{
    struct lookups lookups = {
        .list = allocated(calloc(job->size * (1 + FAB_SITES_REPORTED + FAB_FRAMES_REPORTED),
                                 sizeof(struct lookup)))};

    for (struct fab_status *status = job->ranks; status < job->ranks + job->size; status++) {
        add_lookup(&lookups, status, &status->last_seen.caller, false);
        for (size_t i = 0; i < status->site_count; i++) {
            add_lookup(&lookups, status, &status->sites[i].caller, false);
        }
        for (size_t i = 0; i < status->frame_count; i++) {
            add_lookup(&lookups, status, &status->stack[i], true);
        }
    }
    qsort(lookups.list, lookups.count, sizeof(*lookups.list), compare_lookups);
    return lookups;
}

static bool is_same_build(Dwfl_Module *module, const struct fab_object *object)
{
    const unsigned char *bits = NULL;
    struct fab_text id = {0};
    GElf_Addr address;
    int length = dwfl_module_build_id(module, &bits, &address);

    for (int i = 0; i < length && id.length + 2 < sizeof(object->build_id); i++) {
        fab_text_add(&id, "%02x", bits[i]);
    }
    return strcmp(id.chars, object->build_id) == 0;
}

/* Opens only a regular file: the path may come from a report file, and name a pipe or a device. */
static Dwfl_Module *open_object(Dwfl *session, const struct fab_object *object)
{
    Dwfl_Module *module = NULL;
    struct stat status;
    int file = stat(object->path, &status) == 0 && S_ISREG(status.st_mode)
                   ? open(object->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
                   : -1;

    if (file >= 0) {
        module = dwfl_report_elf(session, "program", object->path, file, 0, true);
    }
    if (file >= 0 && module == NULL) {
        close(file);
    }
    (void) dwfl_report_end(session, NULL, NULL);
    return module != NULL && is_same_build(module, object) ? module : NULL;
}

/* Searches every compilation unit, because libdw's own search needs an index that clang omits. */
static Dwarf_Line *find_line(Dwfl_Module *module, uint64_t address)
{
    Dwarf_Addr bias;

    for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(module, unit, &bias)) != NULL;) {
        if (dwarf_haspc(unit, address - bias) > 0) {
            return dwarf_getsrc_die(unit, address - bias);
        }
    }
    return NULL;
}

/*
 * Adds a function's name. A C++ name is demangled by libstdc++, which is present wherever a C++
 * program runs. The parameter list is dropped, because it would make the name too long.
 */
static void add_function(struct fab_text *text, const char *symbol)
{
    void *library = strncmp(symbol, "_Z", 2) == 0 ? dlopen("libstdc++.so.6", RTLD_LAZY) : NULL;
    char *(*demangle)(const char *, char *, size_t *, int *) = NULL;
    char *plain;
    const char *parameters;

    if (library != NULL) {
        *(void **) &demangle = dlsym(library, "__cxa_demangle");
    }
    plain = demangle != NULL ? demangle(symbol, NULL, NULL, NULL) : NULL;
    parameters = plain != NULL ? strrchr(plain, '(') : NULL;
    fab_text_add(text, "%.*s",
                 parameters != NULL ? (int) fab_min((size_t) (parameters - plain), 60) : 60,
                 plain != NULL ? plain : symbol);
    free(plain);
}

static struct names name_address(Dwfl_Module *module, uint64_t address)
{
    struct names names = {0};
    Dwarf_Line *line = find_line(module, address);
    const char *file = line != NULL ? dwarf_linesrc(line, NULL, NULL) : NULL;
    GElf_Sym symbol;
    const char *function =
        dwfl_module_addrinfo(module, address, &names.within_function, &symbol, NULL, NULL, NULL);
    int number = 0;

    if (function != NULL && names.within_function < symbol.st_size) {
        add_function(&names.function, function);
    }
    if (file != NULL && dwarf_lineno(line, &number) == 0 && number > 0) {
        fab_text_set(&names.line, "%.80s:%d", basename(file), number);
    }
    return names;
}

static void rewrite_place(const struct lookup *lookup, const struct names *names)
{
    struct fab_text place = names->line;

    if (names->function.length > 0 && names->line.length == 0) {
        fab_text_set(&place, "%s+0x%" PRIx64, names->function.chars, names->within_function);
    } else if (names->function.length > 0 && lookup->is_of_stack) {
        fab_text_set(&place, "%s (%s)", names->function.chars, names->line.chars);
    }
    if (place.length > 0) {
        FAB_COPY_NAME(lookup->frame->place, place.chars);
    }
}

/* All the `lookups` must be in the same file. */
static void look_up(const struct lookup *lookups, size_t count)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    Dwfl *session = allocated(dwfl_begin(&callbacks));
    Dwfl_Module *module = open_object(session, lookups->object);
    struct names names = {0};

    for (size_t i = 0; module != NULL && i < count; i++) {
        if (i == 0 || lookups[i].frame->offset != lookups[i - 1].frame->offset) {
            names = name_address(module, lookups[i].frame->offset);
        }
        rewrite_place(&lookups[i], &names);
    }
    dwfl_end(session);
}

void find_source_lines(struct fab_job *job)
{
    struct lookups lookups = list_lookups(job);

    /* Otherwise libdw would ask servers for debug information, which can take minutes. */
    (void) unsetenv("DEBUGINFOD_URLS");
    for (size_t first = 0, end = 0; first < lookups.count; first = end) {
        while (end < lookups.count
               && compare_objects(lookups.list[first].object, lookups.list[end].object) == 0) {
            end++;
        }
        look_up(&lookups.list[first], end - first);
    }
    free(lookups.list);
}
