/* SPDX-License-Identifier: BSD-3-Clause */
/* Containers, the mutex, text, the log and IP addresses. */
#include <pthread.h>
#include <rdma/fi_errno.h>
#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

#include "btl_fabric/common/log.h"
#include "btl_fabric/util/ip.h"
#include "btl_fabric/util/list.h"
#include "btl_fabric/util/mutex.h"
#include "btl_fabric/util/table.h"
#include "test/unit/dice.h"
#include "test/unit/unit.h"

TEST(a_list_is_walked_while_it_shrinks_and_moves)
{
    struct fab_list entries[4], list, moved;
    size_t seen = 0;

    fab_list_init(&list);
    fab_list_move(&moved, &list);
    assert_true(fab_list_empty(&moved));
    for (size_t i = 0; i < FAB_COUNT(entries); i++) {
        fab_list_init(&entries[i]);
        fab_list_ensure(&list, &entries[i]);
        fab_list_ensure(&list, &entries[0]);
    }
    fab_list_move(&moved, &list);
    assert_true(fab_list_empty(&list));
    FAB_LIST_EACH (entry, &moved) {
        assert_ptr_equal(entry, &entries[seen++]);
        fab_list_remove(entry);
    }
    assert_int_equal(seen, FAB_COUNT(entries));
    assert_true(fab_list_empty(&moved));
}

TEST(queues_keep_their_order_when_spliced)
{
    struct fab_node nodes[4];
    struct fab_queue queue = {0}, rest = {0};

    fab_queue_push_front(&queue, &nodes[1]);
    fab_queue_push_front(&queue, &nodes[0]);
    fab_queue_splice(&queue, &rest);
    fab_queue_push(&rest, &nodes[2]);
    fab_queue_splice(&queue, &rest);
    fab_queue_push(&queue, &nodes[3]);
    assert_true(fab_queue_empty(&rest));
    for (size_t i = 0; i < FAB_COUNT(nodes); i++) {
        assert_ptr_equal(fab_queue_pop(&queue), &nodes[i]);
    }
    assert_null(fab_queue_pop(&queue));
}

TEST(a_table_finds_what_it_holds_and_reuses_slots)
{
    struct entry {
        bool held;
        uint32_t slot;
    } entries[128] = {0};
    struct fab_table table = {0};
    struct dice dice = {1};

    for (int step = 0; step < 10000; step++) {
        struct entry *entry = &entries[dice_below(&dice, FAB_COUNT(entries))];

        if (entry->held) {
            assert_ptr_equal(fab_table_find(&table, entry->slot), entry);
            fab_table_remove(&table, entry->slot);
            assert_null(fab_table_find(&table, entry->slot));
        } else {
            assert_true(fab_table_add(&table, entry, &entry->slot));
        }
        entry->held = !entry->held;
    }
    assert_true(table.size <= FAB_COUNT(entries));
    assert_null(fab_table_find(&table, table.size));
    fab_table_destroy(&table);
}

TEST(text_is_cut_off_at_its_end)
{
    struct fab_text text = {0};

    for (size_t i = 0; i < sizeof(text.chars); i++) {
        fab_text_add(&text, "seven..");
    }
    assert_int_equal(text.length, sizeof(text.chars) - 1);
    assert_int_equal(strlen(text.chars), text.length);
}

/* Logs to a socket that preserves the boundaries of writes. The second line is truncated. */
TEST(a_line_is_logged_in_one_write)
{
    const struct fab_process process = {0};
    int original = dup(STDERR_FILENO);
    char line[2048];
    int ends[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, ends), 0);
    dup2(ends[1], STDERR_FILENO);
    fab_log(&process, FAB_LOG_ALWAYS, "%300s", "");
    fab_log(&process, FAB_LOG_ALWAYS, "%1000s", "");
    dup2(original, STDERR_FILENO);

    assert_int_equal(read(ends[0], line, sizeof(line)), sizeof("btl/fabric: ") + 300);
    assert_int_equal(line[sizeof("btl/fabric: ") + 299], '\n');
    assert_int_equal(read(ends[0], line, sizeof(line)), 768);
    assert_int_equal(line[767], '\n');
    close(original);
    close(ends[0]);
    close(ends[1]);
}

TEST(a_word_is_listed_once)
{
    static const char *const words[] = {"tcp;ofi_rxm", "tcp", "shm", "tcp", "shm"};
    struct fab_text text = {0};

    for (size_t i = 0; i < FAB_COUNT(words); i++) {
        fab_text_add_once(&text, words[i]);
    }
    assert_string_equal(text.chars, "tcp;ofi_rxm, tcp, shm");
}

TEST(a_cause_names_the_limit_to_raise)
{
    struct fab_text text;

    assert_int_equal(fab_text_failure(&text, -FI_EMFILE, "listen"), -FI_EMFILE);
    assert_contains(text.chars, "cannot listen: ");
    assert_contains(text.chars, "ulimit -n");
}

static struct fab_subnet subnet_of(const char *text)
{
    struct fab_subnet subnet;

    assert_true(fab_subnet_parse(text, &subnet));
    return subnet;
}

TEST(a_subnet_looks_at_exactly_its_prefix)
{
    struct fab_subnet subnet = subnet_of("fd12:3456::789a");

    for (subnet.prefix_bits = 0; subnet.prefix_bits <= 128; subnet.prefix_bits++) {
        for (unsigned bit = 0; bit < 128; bit++) {
            struct fab_ip ip = subnet.address;

            ip.bytes[bit / 8] ^= 0x80 >> bit % 8;
            assert_int_equal(fab_subnet_contains(&subnet, &ip), bit >= subnet.prefix_bits);
        }
    }
}

TEST(bad_subnets_are_refused)
{
    static const char *const texts[] = {
        "", "eth0", "10.0.0/8", "10.0.0.0/", "10.0.0.0/33", "10.0.0.0/-1", "10.0.0.0/8x", "::/129"};
    struct fab_subnet subnet;

    for (size_t i = 0; i < FAB_COUNT(texts); i++) {
        assert_false(fab_subnet_parse(texts[i], &subnet));
    }
}

TEST(special_addresses_are_known)
{
    const struct fab_subnet loopback4 = subnet_of("127.1.2.3"), loopback6 = subnet_of("::1");
    const struct fab_subnet local = subnet_of("febf::1"), all4 = subnet_of("0.0.0.0/0");

    assert_true(fab_ip_is_loopback(&loopback4.address) && fab_ip_is_loopback(&loopback6.address));
    assert_false(fab_ip_is_loopback(&local.address));
    assert_true(fab_ip_is_link_local(&local.address));
    assert_false(fab_ip_is_link_local(&loopback6.address));
    assert_false(fab_subnet_contains(&all4, &local.address));
}

enum {
    ADDERS = 4,
    ADDITIONS = 20000
};

static struct fab_mutex mutex;
static unsigned sum;

/* Yields between the read and the write, so that the others find the mutex held, and sleep. */
static void *add(void *unused)
{
    for (unsigned i = 0; i < ADDITIONS; i++) {
        fab_mutex_lock(&mutex);
        unsigned before = sum;

        if (i % 256 == 0) {
            sched_yield();
        }
        sum = before + 1;
        fab_mutex_unlock(&mutex);
    }
    return unused;
}

TEST(the_mutex_excludes_and_wakes_every_sleeper)
{
    pthread_t adders[ADDERS];

    assert_true(fab_mutex_try(&mutex));
    assert_false(fab_mutex_try(&mutex));
    for (size_t i = 0; i < ADDERS; i++) {
        assert_int_equal(pthread_create(&adders[i], NULL, add, NULL), 0);
    }
    while (atomic_load(&mutex.contenders) < ADDERS) {
        sched_yield();
    }
    assert_int_equal(sum, 0);
    fab_mutex_unlock(&mutex);
    for (size_t i = 0; i < ADDERS; i++) {
        assert_int_equal(pthread_join(adders[i], NULL), 0);
    }
    assert_int_equal(sum, ADDERS * ADDITIONS);
    assert_false(fab_mutex_is_contended(&mutex));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_is_walked_while_it_shrinks_and_moves),
        cmocka_unit_test(queues_keep_their_order_when_spliced),
        cmocka_unit_test(a_table_finds_what_it_holds_and_reuses_slots),
        cmocka_unit_test(the_mutex_excludes_and_wakes_every_sleeper),
        cmocka_unit_test(text_is_cut_off_at_its_end),
        cmocka_unit_test(a_line_is_logged_in_one_write),
        cmocka_unit_test(a_word_is_listed_once),
        cmocka_unit_test(a_cause_names_the_limit_to_raise),
        cmocka_unit_test(a_subnet_looks_at_exactly_its_prefix),
        cmocka_unit_test(bad_subnets_are_refused),
        cmocka_unit_test(special_addresses_are_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
