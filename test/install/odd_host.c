/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A preloaded library that makes Open MPI or hwloc look like an unknown version, but only to the
 * plugin. FABRIC_TEST_ODD chooses the part that differs.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

int opal_convertor_pack(void *convertor, void *vectors, void *vector_count, void *size);
unsigned hwloc_get_api_version(void);

static bool is_odd(const char *part, const void *caller)
{
    const char *chosen = getenv("FABRIC_TEST_ODD");
    Dl_info origin;

    return chosen && strcmp(chosen, part) == 0 && dladdr(caller, &origin)
           && strstr(origin.dli_fname, "btl_fabric");
}

/*
 * Packs nothing for the plugin, so the convertor's position does not advance. That is how it would
 * look if the structure had another layout.
 */
int opal_convertor_pack(void *convertor, void *vectors, void *vector_count, void *size)
{
    __typeof__(opal_convertor_pack) *real = dlsym(RTLD_NEXT, "opal_convertor_pack");

    return is_odd("convertor", __builtin_return_address(0))
               ? 0
               : real(convertor, vectors, vector_count, size);
}

unsigned hwloc_get_api_version(void)
{
    __typeof__(hwloc_get_api_version) *real = dlsym(RTLD_NEXT, "hwloc_get_api_version");

    return is_odd("hwloc", __builtin_return_address(0)) ? 0x10b00 : real();
}
