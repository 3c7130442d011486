/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Cases in which valid traffic gets through, and meets each difficulty that the profile specifies.
 */

#include "test/rig/strict/tests/cases.h"
#include "test/rig/strict/tests/client.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void fill(struct client *client, size_t length, size_t salt)
{
    for (size_t i = 0; i < length; i++) {
        client->memory[i] = (unsigned char) (i % 251 + salt);
    }
}

/* Returns how many entries fi_getinfo gives for the hints, not counting shm's. Frees the hints. */
static size_t count_offers(struct fi_info *hints)
{
    struct fi_info *list = NULL;
    size_t count = 0;
    int status = get_info(hints, &list);

    assert_int_equal(status, list ? 0 : -FI_ENODATA);
    for (const struct fi_info *info = list; info; info = info->next) {
        if (strcmp(info->fabric_attr->prov_name, "shm") != 0) {
            assert_string_equal(info->fabric_attr->prov_name, getenv("FABRIC_STRICT_PROFILE"));
            assert_int_equal(info->ep_attr->type, FI_EP_RDM);
            count++;
        }
    }
    fi_freeinfo(list);
    fi_freeinfo(hints);
    return count;
}

static void one_connectionless_provider_shows(void)
{
    struct fi_info *connected = new_hints();
    struct fi_info *atomic = new_hints();
    struct fi_info *ordered = new_hints();

    connected->ep_attr->type = FI_EP_MSG;
    connected->ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT;
    atomic->caps |= FI_ATOMIC;
    ordered->tx_attr->msg_order = FI_ORDER_SAW;
    assert_int_equal(count_offers(new_hints()), 1);
    assert_int_equal(count_offers(connected), 0);
    assert_int_equal(count_offers(atomic), 0);
    assert_int_equal(count_offers(ordered), 0);
}

static void it_hides_unless_contexts_are_offered(void)
{
    struct fi_info *hints = new_hints();

    hints->mode = 0;
    assert_int_equal(count_offers(hints), 0);
}

static void it_hides_unless_its_mr_mode_is_offered(void)
{
    struct fi_info *hints = new_hints();

    hints->domain_attr->mr_mode &= ~(FI_MR_LOCAL | FI_MR_ENDPOINT);
    assert_int_equal(count_offers(hints), 0);
}

static void there_is_no_wait_descriptor(void)
{
    struct fid_cq *cq = NULL;
    int fd = -1;

    open_both(0);
    assert_int_equal(
        fi_cq_open(near.domain, &(struct fi_cq_attr){.wait_obj = FI_WAIT_FD}, &cq, NULL),
        -FI_ENOSYS);
    assert_int_equal(fi_control(&near.cq->fid, FI_GETWAIT, &fd), -FI_ENOSYS);
    close_both();
}

static void messages_arrive_whole(void)
{
    open_both(0);
    const size_t lengths[] = {0, 1, 17, 4097, near.info->ep_attr->max_msg_size};

    for (size_t i = 0; i < sizeof(lengths) / sizeof(lengths[0]); i++) {
        struct iovec whole = {near.memory, lengths[i]};

        fill(&near, lengths[i], i);
        POST(fi_sendv(near.ep, &whole, &near.desc, 1, near.peer, near.contexts));
        post_receive(0, MEMORY_SIZE, far.contexts);
        await(&near, i + 1);
        await(&far, i + 1);
        assert_ptr_equal(near.last.op_context, near.contexts);
        assert_int_equal(near.last.flags, FI_MSG | FI_SEND);
        assert_ptr_equal(far.last.op_context, far.contexts);
        assert_int_equal(far.last.flags, FI_MSG | FI_RECV);
        assert_int_equal(far.last.len, lengths[i]);
        assert_memory_equal(far.memory, near.memory, lengths[i]);
    }
    close_both();
}

static void reads_and_writes_move_the_bytes(void)
{
    open_both(0);
    size_t length = near.info->ep_attr->max_msg_size;

    fill(&near, length + 3, 1);
    post_rma(FI_WRITE, 3, length, fi_mr_key(far.mr), FI_DELIVERY_COMPLETE);
    await(&near, 1);
    assert_memory_equal(far.memory + 3, near.memory + 3, length);
    assert_int_equal(far.memory[2] | far.memory[length + 3], 0);

    fill(&far, length + 3, 2);
    post_rma(FI_READ, 3, length, fi_mr_key(far.mr), 0);
    await(&near, 2);
    assert_memory_equal(near.memory + 3, far.memory + 3, length);
    assert_int_equal(far.completed, 0);
    close_both();
}

static void a_plain_write_completes_before_it_lands(void)
{
    unsigned early = 0;

    open_both(0);
    for (unsigned char round = 1; round <= 16; round++) {
        near.memory[0] = round;
        post_rma(FI_WRITE, 0, 1, fi_mr_key(far.mr), 0);
        await(&near, round);
        early += far.memory[0] != round;
        while (far.memory[0] != round) {
            poll_both();
        }
    }
    assert_true(early > 0);
    close_both();
}

static void injects_are_refused_at_times_and_keep_only_the_promised_order(void)
{
    unsigned refusals = 0;
    bool in_order = true;

    open_both(0);
    for (size_t round = 1; round <= 8; round++) {
        uint64_t seen = 0;

        for (size_t i = 0; i < CONTEXTS; i++) {
            post_receive(i, 1, &far.contexts[i]);
        }
        for (size_t i = 0; i < CONTEXTS; i++) {
            while (fi_inject(near.ep, &(unsigned char){i}, 1, near.peer) == -FI_EAGAIN) {
                refusals++;
                poll_both();
            }
        }
        await(&far, round * CONTEXTS);
        for (size_t i = 0; i < CONTEXTS; i++) {
            seen |= (uint64_t) 1 << far.memory[i];
            in_order &= far.memory[i] == i;
        }
        assert_int_equal(seen, UINT64_MAX);
    }
    assert_true(refusals > 0);
    assert_int_equal(in_order, (near.info->tx_attr->msg_order & FI_ORDER_SAS) != 0);
    assert_int_equal(near.completed, 0);
    close_both();
}

static void truncation_is_an_error_entry(void)
{
    open_both(0);
    post_receive(0, 5, far.contexts);
    post_send(0, 8, near.contexts);
    await(&near, 1);
    await(&far, 1);
    assert_ptr_equal(far.error.op_context, far.contexts);
    assert_int_equal(far.error.err, FI_ETRUNC);
    assert_int_equal(far.error.olen, 3);
    assert_string_equal(fi_cq_strerror(far.cq, far.error.prov_errno, NULL, NULL, 0),
                        fi_strerror(FI_ETRUNC));
    close_both();
}

static void a_read_of_nothing_shows_an_entry(void)
{
    open_both(0);
    post_send(0, 1, near.contexts);
    while (fi_cq_read(near.cq, NULL, 0) != 0) {
        assert_int_equal(fi_cq_read(far.cq, NULL, 0), -FI_EAGAIN);
    }
    assert_int_equal(fi_cq_read(near.cq, &near.last, 1), 1);
    close_both();
}

static void registrations_are_refused_only_after_the_first_four(void)
{
    unsigned refusals = 0;

    open_both(0);
    for (int number = 2; number < 200; number++) {
        struct fid_mr *mr = NULL;
        int status = try_region(&near, near.memory, 8, ANY_ACCESS, &mr);

        assert_true(status == 0 || (status == -FI_ENOMEM && number > 4));
        OK(status == 0 ? fi_close(&mr->fid) : 0);
        refusals += status != 0;
    }
    assert_in_range(refusals, 1, 100);
    close_both();
}

static void the_memlock_limit_counts_open_regions(void)
{
    struct fid_mr *refused = NULL;

    _Static_assert(2 * MEMORY_SIZE + 8 == 4194312, "the limit leaves room for 8 bytes");
    setenv("FABRIC_STRICT_MEMLOCK", "4194312", 1);
    open_both(0);
    struct fid_mr *last = new_region(&near, near.memory, 8, FI_SEND);
    assert_int_equal(try_region(&near, near.memory, 1, FI_SEND, &refused), -FI_ENOMEM);
    OK(fi_close(&last->fid));
    OK(fi_close(&new_region(&near, near.memory, 8, FI_SEND)->fid));
    close_both();
}

static void unmapped_memory_cannot_be_registered(void)
{
    struct fid_mr *mr = NULL;

    open_both(0);
    OK(munmap(near.memory, (size_t) getpagesize()));
    assert_int_equal(try_register(&near, near.memory, 8, FI_SEND, &mr), -FI_EFAULT);
    close_both();
}

static void chosen_keys_must_be_new_and_fit(void)
{
    struct fid_mr *mr = NULL;

    open_both(0);
    uint64_t too_wide = (uint64_t) 1 << (8 * near.info->domain_attr->mr_key_size);
    assert_int_equal(fi_mr_reg(near.domain, near.memory, 8, FI_SEND, 0, too_wide, 0, &mr, NULL),
                     -FI_EKEYREJECTED);
    assert_int_equal(
        fi_mr_reg(near.domain, near.memory, 8, FI_SEND, 0, fi_mr_key(near.mr), 0, &mr, NULL),
        -FI_ENOKEY);
    close_both();
}

static void an_unbound_region_has_no_key(void)
{
    struct fid_mr *mr = NULL;

    open_both(0);
    OK(try_register(&near, near.memory, 8, FI_REMOTE_READ, &mr));
    assert_int_equal(fi_mr_enable(mr), -FI_EINVAL);
    assert_int_equal(fi_mr_key(mr), FI_KEY_NOTAVAIL);
    OK(fi_close(&mr->fid));
    close_both();
}

static void fresh_and_overlapping_regions_are_not_stale(void)
{
    open_both(0);
    replace_pages(near.memory, (size_t) getpagesize());
    struct fid_mr *fresh = new_region(&near, near.memory, 8, FI_SEND);
    OK(fi_close(&new_region(&near, near.memory, 16, FI_SEND)->fid));
    near.desc = fi_mr_desc(fresh);
    post_send(0, 8, near.contexts);
    await(&near, 1);
    OK(fi_close(&fresh->fid));
    close_both();
}

const struct strict_case lawful_cases[] = {
    CASE(one_connectionless_provider_shows, ALL_PROFILES, NULL),
    CASE(it_hides_unless_contexts_are_offered, "efa psm3 opx", NULL),
    CASE(it_hides_unless_its_mr_mode_is_offered, "efa cxi", NULL),
    CASE(there_is_no_wait_descriptor, ALL_PROFILES, NULL),
    CASE(messages_arrive_whole, ALL_PROFILES, NULL),
    CASE(reads_and_writes_move_the_bytes, ALL_PROFILES, NULL),
    CASE(a_plain_write_completes_before_it_lands, ALL_PROFILES, NULL),
    CASE(injects_are_refused_at_times_and_keep_only_the_promised_order, ALL_PROFILES, NULL),
    CASE(truncation_is_an_error_entry, "efa", NULL),
    CASE(a_read_of_nothing_shows_an_entry, "efa cxi", NULL),
    CASE(registrations_are_refused_only_after_the_first_four, ALL_PROFILES, NULL),
    CASE(the_memlock_limit_counts_open_regions, "efa", NULL),
    CASE(unmapped_memory_cannot_be_registered, "efa cxi", NULL),
    CASE(chosen_keys_must_be_new_and_fit, "opx", NULL),
    CASE(an_unbound_region_has_no_key, "cxi", NULL),
    CASE(fresh_and_overlapping_regions_are_not_stale, "efa", NULL),
    {0},
};
