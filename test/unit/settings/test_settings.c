/* SPDX-License-Identifier: BSD-3-Clause */
/* Parameters, as people type them and mistype them. */
#include "btl_fabric/settings/settings.h"
#include "btl_fabric/util/list.h"
#include "test/unit/unit.h"

static struct fab_settings settings_with(const char *name, const char *value)
{
    struct fab_settings settings;
    struct fab_text error;

    fab_settings_init(&settings);
    if (!fab_settings_set(&settings, name, value, &error)) {
        fail_msg("%s", error.chars);
    }
    return settings;
}

TEST(defaults_are_the_documented_ones)
{
    struct fab_settings settings;

    memset(&settings, 1, sizeof(settings));
    fab_settings_init(&settings);
    assert_int_equal(settings.providers.count, 0);
    assert_int_equal(settings.if_include.count + settings.if_exclude.count, 0);
    assert_int_equal(settings.endpoint, FAB_ENDPOINT_AUTO);
    assert_int_equal(settings.first_port, 0);
    assert_int_equal(settings.max_rails, 4);
    assert_int_equal(settings.window, 0);
    assert_int_equal(settings.buffer_limit, 256 * FAB_MIB);
    assert_int_equal(settings.connections, 0);
    assert_int_equal(settings.peer_timeout, 120 * FAB_SECOND);
    assert_true(settings.batch && settings.serve_unasked);
    assert_false(settings.providers_excluded || settings.adaptive_wait || settings.progress_thread
                 || settings.report || settings.system_congestion);
}

TEST(case_blanks_and_quotes_are_forgiven)
{
    assert_int_equal(settings_with("endpoint", " \"RDM\"\n").endpoint, FAB_ENDPOINT_RDM);
    assert_true(settings_with("wait", "'Adaptive'").adaptive_wait);
    assert_true(settings_with("report", "Yes").report);
    assert_false(settings_with("batch", "off").batch);
    assert_int_equal(settings_with("max_rails", "  ").max_rails, 4);
    assert_int_equal(settings_with("port_range", "5000 - 5009").last_port, 5009);
    assert_int_equal(settings_with("port_range", "65535").first_port, 65535);
    assert_int_equal(settings_with("peer_timeout", "0").peer_timeout, 0);
}

TEST(pasted_text_is_read_as_plain_text_or_named)
{
    struct fab_settings settings = settings_with("if_exclude", u8"\u00a0eth0,\u00a0eth1\u200b");
    struct fab_text error;

    assert_int_equal(settings.if_exclude.count, 2);
    assert_string_equal(settings.if_exclude.word[0], "eth0");
    assert_string_equal(settings.if_exclude.word[1], "eth1");
    assert_int_equal(settings_with("window", u8"\u201c2\u202fMiB\u201d").window, 2 * FAB_MIB);
    assert_int_equal(settings_with("port_range", u8"7\u20139\u00a0# ours").last_port, 9);
    assert_false(fab_settings_set(&settings, "if_exclude", "eth0\xa0", &error));
    assert_contains(error.chars, "not ASCII");
}

TEST(a_comment_is_no_part_of_the_value)
{
    assert_int_equal(settings_with("if_exclude", "eth1 # not eth0").if_exclude.count, 1);
    assert_int_equal(settings_with("peer_timeout", "\"600\"\t#seconds\r").peer_timeout,
                     600 * FAB_SECOND);
    assert_int_equal(settings_with("max_rails", " # 1").max_rails, 4);
    assert_string_equal(settings_with("if_include", "a#b").if_include.word[0], "a#b");
}

TEST(lists_split_at_commas_and_blanks)
{
    struct fab_settings settings = settings_with("provider", "^shm, tcp;ofi_rxm verbs,");

    assert_true(settings.providers_excluded);
    assert_int_equal(settings.providers.count, 3);
    assert_string_equal(settings.providers.word[1], "tcp;ofi_rxm");
    settings = settings_with("if_include", "eth0,10.1.0.0/16,fd00::/8");
    assert_string_equal(settings.if_include.word[2], "fd00::/8");
}

TEST(a_refusal_names_the_value_and_the_choices)
{
    static const char *const mistakes[][3] = {
        {"provider", "^", "list of providers"},
        {"provider", "tcp,^shm", "one ^ in front"},
        {"endpoint", "dgram", "auto, msg or rdm"},
        {"if_include", "10.0.0.0/33", "10.1.0.0/16"},
        {"if_exclude", "eth0/8", "10.1.0.0/16"},
        {"port_range", "9-8", "LOW-HIGH"},
        {"port_range", "0-8", "LOW-HIGH"},
        {"port_range", "1-65536", "LOW-HIGH"},
        {"port_range", "5-", "LOW-HIGH"},
        {"tcp_congestion", "cubic", "auto or system"},
        {"max_rails", "0", "1 to 4"},
        {"max_rails", "5", "1 to 4"},
        {"max_rails", "2x", "1 to 4"},
        {"batch", "2", "1 or 0"},
        {"window", "127k", "128k to 64m"},
        {"window", "17592186044417m", "128k to 64m"},
        {"peer_timeout", "-1", "seconds"},
        {"peer_timeout", "1.5", "seconds"},
        {"peer_timeout", "18446744073709551617", "seconds"},
        {"wait", "sleep", "spin or adaptive"},
    };
    struct fab_settings settings;
    struct fab_text error;

    fab_settings_init(&settings);
    for (size_t i = 0; i < FAB_COUNT(mistakes); i++) {
        assert_false(fab_settings_set(&settings, mistakes[i][0], mistakes[i][1], &error));
        for (size_t part = 0; part < 3; part++) {
            assert_contains(error.chars, mistakes[i][part]);
        }
    }
    assert_false(fab_settings_set(&settings, "colour", "1", &error));
    assert_contains(error.chars, "no parameter btl_fabric_colour");
}

TEST(a_huge_value_leaves_room_for_the_advice)
{
    char value[2 * FAB_WORDS_MAX * FAB_WORD_SIZE] = {0};
    struct fab_settings settings;
    struct fab_text error;

    memset(value, '0', sizeof(value) - 1);
    assert_false(fab_settings_set(&settings, "peer_timeout", value, &error));
    assert_contains(error.chars, "use a whole number of seconds");
}

TEST(durations_take_units)
{
    static const struct {
        const char *typed;
        fab_time seconds;
    } right[] = {{"90", 90},     {"90s", 90},       {"10m", 600},    {"10 min", 600},
                 {"1.5H", 5400}, {"2 Hours", 7200}, {"1h30m", 5400}, {"1m 30s", 90},
                 {"1d", 86400},  {"3000ms", 3},     {"2.0", 2},      {"0m", 0}};
    static const char *const wrong[] = {"m", "1h30", "500ms", "12d", "10x", "1..5m", "1,5m", "5m-"};
    struct fab_settings settings;
    struct fab_text error;

    for (size_t i = 0; i < FAB_COUNT(right); i++) {
        assert_int_equal(settings_with("stall_report", right[i].typed).stall_report,
                         right[i].seconds * FAB_SECOND);
    }
    for (size_t i = 0; i < FAB_COUNT(wrong); i++) {
        assert_false(fab_settings_set(&settings, "peer_timeout", wrong[i], &error));
        assert_contains(error.chars, "such as 90s");
    }
}

TEST(sizes_take_every_spelling)
{
    static const char *const spellings[] = {"1073741824", "1073741824b", "1048576k", "1048576 KiB",
                                            "1024M",      "1024mb",      "1g",       "1GiB"};
    size_t size = 0;

    for (size_t i = 0; i < FAB_COUNT(spellings); i++, size = 0) {
        assert_true(fab_parse_size(spellings[i], 0, SIZE_MAX, &size));
        assert_int_equal(size, 1024 * FAB_MIB);
    }
    assert_false(fab_parse_size("1t", 0, SIZE_MAX, &size));
    assert_false(fab_parse_size("k", 0, SIZE_MAX, &size));
    assert_int_equal(size, 0);
}

TEST(word_lists_stop_at_their_limits)
{
    struct fab_words words;
    struct fab_text text = {0};

    for (int i = 0; i < FAB_WORDS_MAX; i++) {
        fab_text_add(&text, "w%d,", i);
    }
    assert_true(fab_parse_words(text.chars, &words));
    fab_text_add(&text, "more");
    assert_false(fab_parse_words(text.chars, &words));
    assert_int_equal(words.count, FAB_WORDS_MAX);

    fab_text_set(&text, "%0*d", FAB_WORD_SIZE - 1, 0);
    assert_true(fab_parse_words(text.chars, &words));
    assert_string_equal(words.word[0], text.chars);
    fab_text_add(&text, "0");
    assert_false(fab_parse_words(text.chars, &words));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_are_the_documented_ones),
        cmocka_unit_test(case_blanks_and_quotes_are_forgiven),
        cmocka_unit_test(pasted_text_is_read_as_plain_text_or_named),
        cmocka_unit_test(a_comment_is_no_part_of_the_value),
        cmocka_unit_test(lists_split_at_commas_and_blanks),
        cmocka_unit_test(a_refusal_names_the_value_and_the_choices),
        cmocka_unit_test(a_huge_value_leaves_room_for_the_advice),
        cmocka_unit_test(durations_take_units),
        cmocka_unit_test(sizes_take_every_spelling),
        cmocka_unit_test(word_lists_stop_at_their_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
