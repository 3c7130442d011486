/* SPDX-License-Identifier: BSD-3-Clause */
/* Preloaded, this shows the plugin, and nobody else, a host that it does not know. */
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

/* The position then stays where it was, as it would seem to in another layout. */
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
