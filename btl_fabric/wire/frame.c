/* SPDX-License-Identifier: BSD-3-Clause */
/* What each type of frame may hold. */
#include "btl_fabric/wire/frame.h"

#include "btl_fabric/util/basics.h"

static bool fragment_valid(const struct fab_frame *frame)
{
    const struct fab_wire_fragment *fragment = (const void *) frame->body;

    return frame->length > sizeof(*fragment) && fragment->total <= FAB_MESSAGE_MAX
           && fragment->offset < fragment->total
           && frame->length - sizeof(*fragment) <= fragment->total - fragment->offset;
}

static bool atomic_valid(const struct fab_frame *frame)
{
    const struct fab_wire_atomic *atomic = (const void *) frame->body;

    return frame->length == sizeof(*atomic) && atomic->operation < FAB_ATOMIC_COUNT
           && (atomic->width == sizeof(uint32_t) || atomic->width == sizeof(uint64_t));
}

FAB_OUT_OF_LINE bool fab_frame_body_valid(const struct fab_frame *frame)
{
    switch (frame->type) {
    case FAB_FRAME_MESSAGE:
    case FAB_FRAME_REPLY:
        return true;
    case FAB_FRAME_FRAGMENT:
        return fragment_valid(frame);
    case FAB_FRAME_PUT:
        return frame->length >= sizeof(struct fab_wire_target);
    case FAB_FRAME_GET:
    case FAB_FRAME_PROBE:
        return frame->length == sizeof(struct fab_wire_get);
    case FAB_FRAME_ATOMIC:
        return atomic_valid(frame);
    case FAB_FRAME_RETIRE:
        return frame->length == sizeof(struct fab_wire_link);
    case FAB_FRAME_GOODBYE:
        return frame->length == 0;
    default:
        return false;
    }
}
