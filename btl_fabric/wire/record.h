/* SPDX-License-Identifier: BSD-3-Clause */
/* The modex record: what a process publishes about itself. */
#ifndef FAB_RECORD_H
#define FAB_RECORD_H

#include <stdbool.h>

#include "btl_fabric/util/text.h"
#include "btl_fabric/wire/wire.h"

#define FAB_RECORD_MAX              \
    (sizeof(struct fab_wire_record) \
     + FAB_RAILS_MAX * (sizeof(struct fab_wire_rail) + FAB_ADDRESS_MAX))

/* A record is handled through a pointer to its header; the rails follow the header in memory. */
typedef struct fab_wire_record fab_record;

static inline const void *fab_rail_address(const struct fab_wire_rail *rail)
{
    return rail + 1;
}

/* With `index` equal to the rail count, gives the end of the record. */
const struct fab_wire_rail *fab_record_rail(const fab_record *record, size_t index);
size_t fab_record_size(const fab_record *record);

/* The record must lie in a buffer of FAB_RECORD_MAX bytes. */
void fab_record_add_rail(fab_record *record, const struct fab_wire_rail *rail, const void *address);

/* Validates a peer's record. Returns a copy that the caller frees, or NULL and sets `error`. */
fab_record *fab_record_parse(const void *bytes, size_t size, struct fab_text *error);

#endif
