/* SPDX-License-Identifier: BSD-3-Clause */
/* Fuzzes the parsing of parameters, with the input as the value of each one. */
#include "test/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    char *value = memcpy(sim_allocate(size + 1), bytes, size);
    struct fab_settings settings;
    struct fab_text error;

    fab_settings_init(&settings);
    for (size_t i = 0; i < FAB_PARAMETER_COUNT; i++) {
        if (!fab_settings_set(&settings, fab_parameters[i].name, value, &error)) {
            SIM_REQUIRE(strstr(error.chars, fab_parameters[i].valid) != NULL);
        }
    }
    SIM_REQUIRE(settings.first_port <= settings.last_port && settings.peer_timeout >= 0);
    SIM_REQUIRE(settings.max_rails >= 1 && settings.max_rails < FAB_DOMAINS_MAX);
    SIM_REQUIRE(settings.window == 0
                || (settings.window >= 128 * FAB_KIB && settings.window <= 64 * FAB_MIB));
    for (size_t i = 0; i < settings.if_include.count; i++) {
        SIM_REQUIRE(strlen(settings.if_include.word[i]) < FAB_WORD_SIZE);
    }
    sim_free(value);
    return 0;
}
