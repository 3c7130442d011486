/* SPDX-License-Identifier: BSD-3-Clause */
/* Fuzzes the parsing of frames, with the input as one packet. */
#include "btl_fabric/wire/frame.h"
#include "test/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    uint8_t *packet = memcpy(sim_allocate(size), bytes, size);
    struct fab_frame_reader reader = fab_frames_of(packet, size);
    const uint8_t *end = packet;
    struct fab_frame frame;

    while (fab_frame_next(&reader, &frame)) {
        SIM_REQUIRE(frame.body > end);
        SIM_REQUIRE((uintptr_t) frame.body % FAB_FRAME_ALIGNMENT == 0);
        end = frame.body + frame.length;
        SIM_REQUIRE(end <= packet + size);
    }
    SIM_REQUIRE(reader.malformed || reader.offset >= size);
    sim_free(packet);
    return 0;
}
