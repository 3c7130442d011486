/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds an address's file, that file's build id, and the exported function around the address. */
#include "btl_fabric/diagnosis/symbols.h"

#include <ctype.h>
#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "btl_fabric/util/list.h"
#include "btl_fabric/util/text.h"

static void *pointer_to(uintptr_t address)
{
    return (void *) address; /* NOLINT(performance-no-int-to-ptr) */
}

/* The callback for dl_iterate_phdr. On entry, `mapping->start` holds the address to look for. */
static int match_object(struct dl_phdr_info *object, size_t info_size, void *argument)
{
    struct fab_mapping *mapping = argument;

    (void) info_size;
    for (const ElfW(Phdr) *header = object->dlpi_phdr;
         header < object->dlpi_phdr + object->dlpi_phnum; header++) {
        uintptr_t start = object->dlpi_addr + header->p_vaddr;

        if (header->p_type == PT_LOAD && mapping->start - start < header->p_memsz) {
            *mapping = (struct fab_mapping){start,
                                            header->p_memsz,
                                            object->dlpi_addr,
                                            object->dlpi_name,
                                            object->dlpi_phdr,
                                            object->dlpi_phnum};
            return 1;
        }
    }
    return 0;
}

bool fab_find_mapping(uintptr_t address, struct fab_mapping *mapping)
{
    *mapping = (struct fab_mapping){.start = address};
    return dl_iterate_phdr(match_object, mapping) != 0;
}

static size_t round_up(size_t size, size_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

static void read_build_id(const struct fab_mapping *mapping, const ElfW(Phdr) * notes,
                          struct fab_object *object)
{
    const uint8_t *bytes = pointer_to(mapping->bias + notes->p_vaddr);
    size_t alignment = fab_max(notes->p_align, sizeof(ElfW(Word)));
    ElfW(Nhdr) note;

    for (size_t at = 0; at + sizeof(note) <= notes->p_memsz;
         at = round_up(at + note.n_descsz, alignment)) {
        memcpy(&note, bytes + at, sizeof(note));
        at = round_up(at + sizeof(note) + note.n_namesz, alignment);
        if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof(ELF_NOTE_GNU)
            || at + note.n_descsz > notes->p_memsz) {
            continue;
        }
        for (size_t i = 0; i < note.n_descsz && 2 * i + 2 < sizeof(object->build_id); i++) {
            snprintf(&object->build_id[2 * i], 3, "%02x", bytes[at + i]);
        }
    }
}

static struct fab_object describe_object(const struct fab_mapping *mapping)
{
    struct fab_object object = {0};
    char prefix[PATH_MAX] = "";
    struct fab_text path;

    if (mapping->path[0] == '\0') {
        (void) !readlink("/proc/self/exe", prefix, sizeof(prefix) - 1);
    } else if (mapping->path[0] != '/' && getcwd(prefix, sizeof(prefix) - 1) != NULL) {
        prefix[strlen(prefix)] = '/';
    }
    fab_text_set(&path, "%s%s", prefix, mapping->path);
    FAB_COPY_NAME(object.path, path.chars);
    for (size_t i = 0; i < mapping->header_count; i++) {
        if (mapping->headers[i].p_type == PT_NOTE) {
            read_build_id(mapping, &mapping->headers[i], &object);
        }
    }
    return object;
}

/* Returns the object's number, counted from 1, or 0 if there is no room. */
static uint64_t add_object(struct fab_status *status, const struct fab_object *object)
{
    for (size_t i = 0; i < status->object_count; i++) {
        if (strcmp(status->objects[i].path, object->path) == 0) {
            return i + 1;
        }
    }
    if (status->object_count == FAB_OBJECTS_REPORTED) {
        return 0;
    }
    status->objects[status->object_count++] = *object;
    return status->object_count;
}

struct fab_location fab_name_caller(uintptr_t return_address, struct fab_status *status)
{
    /* Step back into the call, as the return address may be in the next line or function. */
    uintptr_t address = return_address - 1;
    struct fab_location frame = {0};
    struct fab_mapping mapping;
    struct fab_object object;
    struct fab_text place;
    Dl_info symbol;

    if (return_address == 0 || !fab_find_mapping(address, &mapping)) {
        return frame;
    }
    object = describe_object(&mapping);
    frame.object = add_object(status, &object);
    frame.offset = address - mapping.bias;
    if (dladdr(pointer_to(address), &symbol) != 0 && symbol.dli_sname != NULL) {
        fab_text_set(&place, "%.80s+0x%" PRIxPTR, symbol.dli_sname,
                     address - (uintptr_t) symbol.dli_saddr);
    } else {
        fab_text_set(&place, "%.80s+0x%" PRIx64, basename(object.path), frame.offset);
    }
    FAB_COPY_NAME(frame.place, place.chars);
    return frame;
}

/*
 * Returns the part of `symbol` after its MPI prefix, or NULL if it has none. "ompi_mpi_" is a
 * prefix because MPI_Finalize ends with a jump to ompi_mpi_finalize, and so leaves no frame of its
 * own.
 */
static const char *skip_prefix(const char *symbol)
{
    static const char *const prefixes[] = {"mpi_", "pmpi_", "ompi_mpi_"};
    size_t length = strlen(symbol);

    for (size_t i = 0; i < FAB_COUNT(prefixes); i++) {
        if (strncasecmp(symbol, prefixes[i], strlen(prefixes[i])) == 0) {
            return symbol + strlen(prefixes[i]);
        }
    }
    return strncmp(symbol, "ompi_", strlen("ompi_")) == 0 && strcmp(symbol + length - 2, "_f") == 0
               ? symbol + strlen("ompi_")
               : NULL;
}

void fab_name_mpi_call(const char *symbol, char *name, size_t size)
{
    const char *rest = symbol != NULL ? skip_prefix(symbol) : NULL;
    const char *end = rest != NULL ? strstr(rest, "_f08") : NULL;

    if (rest == NULL || *rest == '\0') {
        snprintf(name, size, "MPI");
        return;
    }
    if (end == NULL) {
        for (end = strchr(rest, '\0'); end > rest && end[-1] == '_';) {
            end--;
        }
        end -= end - rest > 2 && strncmp(end - 2, "_f", 2) == 0 ? 2 : 0;
    }
    snprintf(name, size, "MPI_%.*s", (int) (end - rest), rest);
    for (char *first = name + strlen("MPI_"), *at = first; *at != '\0'; at++) {
        /* Avoid tolower and toupper: in the program's locale, the capital of i may not be I. */
        if (isascii(*at) && isalpha((unsigned char) *at)) {
            *at = (char) (at == first ? *at & ~' ' : *at | ' ');
        }
    }
}

struct fab_call_site fab_name_call_site(uintptr_t call, uintptr_t return_address,
                                        struct fab_status *status)
{
    struct fab_call_site site = {.caller = fab_name_caller(return_address, status)};
    Dl_info symbol = {0};

    (void) dladdr(pointer_to(call), &symbol);
    fab_name_mpi_call(symbol.dli_sname, site.call, sizeof(site.call));
    return site;
}
