/* SPDX-License-Identifier: BSD-3-Clause */
/* Preloaded, this shows the plugin a convertor whose position is not where it expects it. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <string.h>

int opal_convertor_pack(void *convertor, void *vectors, void *vector_count, void *size);

int opal_convertor_pack(void *convertor, void *vectors, void *vector_count, void *size)
{
    __typeof__(opal_convertor_pack) *real = dlsym(RTLD_NEXT, "opal_convertor_pack");
    Dl_info caller;

    if (dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "btl_fabric")) {
        return 0;
    }
    return real(convertor, vectors, vector_count, size);
}
