/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds and validates the record that a process publishes in the modex. */
#include "btl_fabric/wire/record.h"

#include <stdlib.h>
#include <string.h>

const struct fab_wire_rail *fab_record_rail(const fab_record *record, size_t index)
{
    const struct fab_wire_rail *rail = (const void *) (record + 1);

    for (; index > 0; index--) {
        rail = (const void *) ((const uint8_t *) fab_rail_address(rail) + rail->address_length);
    }
    return rail;
}

size_t fab_record_size(const fab_record *record)
{
    return (size_t) ((const uint8_t *) fab_record_rail(record, record->rail_count)
                     - (const uint8_t *) record);
}

void fab_record_add_rail(fab_record *record, const struct fab_wire_rail *rail, const void *address)
{
    uint8_t *end = (uint8_t *) record + fab_record_size(record);

    memcpy(end, rail, sizeof(*rail));
    memcpy(end + sizeof(*rail), address, rail->address_length);
    record->rail_count++;
}

static bool rails_valid(const uint8_t *bytes, size_t size, size_t count)
{
    for (; count > 0; count--) {
        const struct fab_wire_rail *rail = (const void *) bytes;

        if (size < sizeof(*rail) || rail->domain >= FAB_DOMAINS_MAX
            || rail->interface >= FAB_RAILS_MAX || rail->address_length == 0
            || rail->address_length > fab_min(FAB_ADDRESS_MAX, size - sizeof(*rail))) {
            return false;
        }
        bytes += sizeof(*rail) + rail->address_length;
        size -= sizeof(*rail) + rail->address_length;
    }
    return size == 0;
}

fab_record *fab_record_parse(const void *bytes, size_t size, struct fab_text *error)
{
    fab_record header = {0};
    fab_record *record;

    /* Every version starts with the magic number and the version. */
    memcpy(&header, bytes, fab_min(size, sizeof(header)));
    if (header.magic == __builtin_bswap32(FAB_WIRE_MAGIC)) {
        fab_text_set(error, "its processor has the other byte order");
        return NULL;
    }
    if (header.magic == FAB_WIRE_MAGIC && header.version != FAB_WIRE_VERSION) {
        fab_text_set(error,
                     "its plugin speaks wire version %u and this one version %u; install the same "
                     "btl/fabric release on every host",
                     header.version, FAB_WIRE_VERSION);
        return NULL;
    }
    if (header.magic != FAB_WIRE_MAGIC || size < sizeof(header) || header.rail_count > FAB_RAILS_MAX
        || !rails_valid((const uint8_t *) bytes + sizeof(header), size - sizeof(header),
                        header.rail_count)) {
        fab_text_set(error, "the address that it published is damaged");
        return NULL;
    }
    record = malloc(size);
    if (record == NULL) {
        fab_text_set(error, "out of memory");
        return NULL;
    }
    memcpy(record, bytes, size);
    record->provider[sizeof(record->provider) - 1] = '\0';
    record->host[sizeof(record->host) - 1] = '\0';
    return record;
}
