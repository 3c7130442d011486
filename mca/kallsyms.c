/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Keeps libfabric from reading /proc/kallsyms as it starts.
 *
 * Before 1.19, the verbs provider reads all of that file twice, to learn whether a NIC could reach
 * GPU memory. That takes each rank 0.1 s, even on a host with no such NIC, and no setting turns it
 * off. While libfabric starts, its import of fopen is therefore redirected to
 * open_all_but_kallsyms. No other library, and no other file, is affected.
 */
#include "mca/btl_fabric.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "btl_fabric/util/memory.h"

/* The slot for fopen in libfabric's table of imported functions; NULL unless it is redirected. */
static void **entry;
static void *original;

static FILE *open_all_but_kallsyms(const char *path, const char *mode)
{
    if (strcmp(path, "/proc/kallsyms") == 0) {
        errno = EACCES;
        return NULL;
    }
    return fopen(path, mode);
}

static void *pointer_to(uintptr_t address)
{
    return (void *) address; // NOLINT(performance-no-int-to-ptr)
}

/* Returns 0 if the library's dynamic section has no entry for `tag`. */
static uintptr_t dynamic_value(const struct link_map *library, Elf64_Sxword tag)
{
    const Elf64_Dyn *item = library->l_ld;

    while (item->d_tag != DT_NULL && item->d_tag != tag) {
        item++;
    }
    return item->d_tag == tag ? item->d_un.d_val : 0;
}

/* On some processors, the dynamic linker leaves a table's address relative to the library. */
static void *dynamic_table(const struct link_map *library, Elf64_Sxword tag)
{
    uintptr_t address = dynamic_value(library, tag);

    return pointer_to(address < library->l_addr ? library->l_addr + address : address);
}

static void **find_import(const struct link_map *library, const char *name)
{
    const Elf64_Rela *imports = dynamic_table(library, DT_JMPREL);
    const Elf64_Sym *symbols = dynamic_table(library, DT_SYMTAB);
    const char *names = dynamic_table(library, DT_STRTAB);
    size_t size =
        dynamic_value(library, DT_PLTREL) == DT_RELA ? dynamic_value(library, DT_PLTRELSZ) : 0;

    for (size_t i = 0; i < size / sizeof(*imports); i++) {
        if (strcmp(names + symbols[ELF64_R_SYM(imports[i].r_info)].st_name, name) == 0) {
            return pointer_to(library->l_addr + imports[i].r_offset);
        }
    }
    return NULL;
}

/* The table of imports is read-only in a library that was linked with -z now. */
static void set_entry(void *function)
{
    const uintptr_t size = (uintptr_t) getpagesize();
    void *page = pointer_to((uintptr_t) entry / size * size);

    if (fab_memory_is_usable((const void *) entry, sizeof(*entry), true)) {
        *entry = function;
    } else if (mprotect(page, size, PROT_READ | PROT_WRITE) == 0) {
        *entry = function;
        (void) mprotect(page, size, PROT_READ);
    }
}

void mca_btl_fabric_hide_kallsyms(const void *function)
{
    struct link_map *library = NULL;
    Dl_info unused;

    if (dladdr1(function, &unused, (void **) &library, RTLD_DL_LINKMAP) != 0
        && (entry = find_import(library, "fopen")) != NULL) {
        original = *entry;
        set_entry((void *) open_all_but_kallsyms);
    }
}

void mca_btl_fabric_show_kallsyms(void)
{
    if (entry != NULL) {
        set_entry(original);
        entry = NULL;
    }
}
