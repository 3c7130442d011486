/* SPDX-License-Identifier: BSD-3-Clause */
/* The address vector. An address is never reused, so a removed one is always noticed. */

#include "test/rig/strict/objects.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Addresses of an FI_AV_MAP start here, so that they are useless as indices and exceed 32 bits. */
#define FIRST_MAP_ADDRESS ((fi_addr_t) 0xa5 << 40)

static struct wire_address *find_entry(const struct strict_av *av, fi_addr_t address)
{
    fi_addr_t index = address - av->first;

    if (index >= av->count || av->entries[index].mark != WIRE_MARK) {
        strict_breach("unknown-address", "%#" PRIx64 " is not in the address vector", address);
    }
    return &av->entries[index];
}

struct wire_address strict_av_resolve(const struct strict_av *av, fi_addr_t address)
{
    return *find_entry(av, address);
}

static int av_insert(struct fid_av *fid, const void *names, size_t count, fi_addr_t *addresses,
                     uint64_t flags, void *context STRICT_UNUSED)
{
    struct strict_av *av = (struct strict_av *) fid;
    int inserted = 0;
    STRICT_ENTER(av->domain);

    if (flags & ~FI_MORE) {
        return -FI_EBADFLAGS;
    }
    for (size_t i = 0; i < count; i++) {
        struct wire_address entry;
        fi_addr_t address = FI_ADDR_NOTAVAIL;

        memcpy(&entry, (const char *) names + i * strict_profile()->address_size, sizeof(entry));
        if (entry.mark == WIRE_MARK) {
            av->entries = strict_resize(av->entries, (av->count + 1) * sizeof(entry));
            av->entries[av->count] = entry;
            address = av->first + av->count++;
            inserted++;
        }
        if (addresses) {
            addresses[i] = address;
        }
    }
    return inserted;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libfabric sets the signature */
static int av_remove(struct fid_av *fid, fi_addr_t *addresses, size_t count,
                     uint64_t flags STRICT_UNUSED)
{
    struct strict_av *av = (struct strict_av *) fid;
    STRICT_ENTER(av->domain);

    for (size_t i = 0; i < count; i++) {
        *find_entry(av, addresses[i]) = (struct wire_address){0};
    }
    return 0;
}

static const char *av_straddr(struct fid_av *fid STRICT_UNUSED, const void *name STRICT_UNUSED,
                              char *text, size_t *size)
{
    *size = (size_t) snprintf(text, *size, "opaque") + 1;
    return text;
}

static int av_close(struct fid *fid)
{
    struct strict_av *av = (struct strict_av *) fid;
    STRICT_ENTER(av->domain);

    strict_check_unused("address vector", av->users);
    av->domain->users--;
    free(av->entries);
    free(av);
    return 0;
}

static struct fi_ops fid_ops = {.close = av_close};
static struct fi_ops_av av_ops = {.insert = av_insert, .remove = av_remove, .straddr = av_straddr};
STRICT_COMPLETE(fid_ops)
STRICT_COMPLETE(av_ops)

int strict_av_open(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **result,
                   void *context)
{
    STRICT_ENTER((struct strict_domain *) domain);

    if (attr->type == FI_AV_TABLE && strict_profile()->av_map_only) {
        return -FI_EINVAL;
    }
    if (attr->type == FI_AV_UNSPEC) {
        attr->type = strict_profile()->av_map_only ? FI_AV_MAP : FI_AV_TABLE;
    }

    struct strict_av *av = strict_alloc(sizeof(*av));
    av->fid = (struct fid_av){.fid = {FI_CLASS_AV, context, &fid_ops}, .ops = &av_ops};
    av->domain = entered;
    av->domain->users++;
    av->first = attr->type == FI_AV_TABLE ? 0 : FIRST_MAP_ADDRESS;
    *result = &av->fid;
    return 0;
}
