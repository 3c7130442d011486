/* SPDX-License-Identifier: BSD-3-Clause */
/* Each case breaks one rule of the strict provider. A case that runs to its end has failed. */

#include "test/rig/strict/tests/cases.h"
#include "test/rig/strict/tests/client.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static void send_with(struct fid_mr *mr, size_t length)
{
    fi_send(near.ep, near.memory, length, mr ? fi_mr_desc(mr) : NULL, near.peer, near.contexts);
}

static void access_far(uint64_t action, size_t length, uint64_t key)
{
    post_rma(action, 0, length, key, FI_DELIVERY_COMPLETE);
    await(&near, 1);
}

static void inject_too_much(void)
{
    open_both(0);
    fi_inject(near.ep, near.memory, near.info->tx_attr->inject_size + 1, near.peer);
}

static void send_too_much(void)
{
    open_both(0);
    send_with(near.mr, near.info->ep_attr->max_msg_size + 1);
}

static void read_too_much(void)
{
    open_both(0);
    access_far(FI_READ, near.info->ep_attr->max_msg_size + 1, fi_mr_key(far.mr));
}

static void gather_two_parts(void)
{
    open_both(0);
    struct iovec parts[] = {{near.memory, 1}, {near.memory + 1, 1}};
    fi_sendv(near.ep, parts, (void *[]){near.desc, near.desc}, 2, near.peer, near.contexts);
}

static void write_unequal_lengths(void)
{
    open_both(0);
    struct fi_msg_rma message = {
        .msg_iov = &(struct iovec){near.memory, 8},
        .iov_count = 1,
        .rma_iov = &(struct fi_rma_iov){.len = 9},
        .rma_iov_count = 1,
    };
    fi_writemsg(near.ep, &message, 0);
}

static void omit_the_context(void)
{
    open_both(0);
    post_send(0, 1, NULL);
}

static void reuse_a_context(void)
{
    open_both(0);
    post_receive(0, 1, far.contexts);
    post_receive(1, 1, far.contexts);
}

static void write_to_a_context(void)
{
    open_both(0);
    post_send(0, 1, near.contexts);
    near.contexts->internal[0] = NULL;
    await(&near, 1);
}

static void keep_data_in_a_contexts_second_half(void)
{
    open_both(0);
    post_send(0, 1, near.contexts);
    near.contexts->internal[7] = NULL;
    await(&near, 1);
}

static void omit_the_descriptor(void)
{
    open_both(0);
    send_with(NULL, 1);
}

static void use_a_closed_descriptor(void)
{
    open_both(0);
    OK(fi_close(&near.mr->fid));
    post_send(0, 1, near.contexts);
}

static void send_beyond_the_region(void)
{
    open_both(0);
    send_with(new_region(&near, near.memory, 8, FI_SEND), 9);
}

static void send_from_a_receive_region(void)
{
    open_both(0);
    send_with(new_region(&near, near.memory, 8, FI_RECV), 8);
}

static void write_to_a_read_only_region(void)
{
    open_both(0);
    access_far(FI_WRITE, 8, fi_mr_key(new_region(&far, far.memory, 8, FI_REMOTE_READ)));
}

static void skip_enabling_a_region(void)
{
    struct fid_mr *mr = NULL;

    open_both(0);
    OK(try_register(&near, near.memory, 8, FI_SEND, &mr));
    OK(fi_mr_bind(mr, &near.ep->fid, 0));
    send_with(mr, 8);
}

static void use_a_closed_key(void)
{
    open_both(0);
    uint64_t key = fi_mr_key(far.mr);
    OK(fi_close(&far.mr->fid));
    access_far(FI_READ, 8, key);
}

static void read_beyond_the_region(void)
{
    open_both(0);
    access_far(FI_READ, 9, fi_mr_key(new_region(&far, far.memory, 8, FI_REMOTE_READ)));
}

static void address_in_the_wrong_mode(void)
{
    open_both(0);
    far.info->domain_attr->mr_mode ^= FI_MR_VIRT_ADDR;
    access_far(FI_READ, 8, fi_mr_key(far.mr));
}

/* A region this small is watched under any usual RLIMIT_MEMLOCK. */
static struct fid_mr *new_stale_region(struct client *client)
{
    struct fid_mr *mr = new_region(client, client->memory, 8, ANY_ACCESS);

    replace_pages(client->memory, (size_t) getpagesize());
    return mr;
}

static void send_from_replaced_pages(void)
{
    open_both(0);
    send_with(new_stale_region(&near), 8);
}

static void read_from_replaced_pages(void)
{
    open_both(0);
    access_far(FI_READ, 8, fi_mr_key(new_stale_region(&far)));
}

static void use_the_older_of_two_registrations(void)
{
    open_both(0);
    struct fid_mr *stale = new_stale_region(&near);
    new_region(&near, near.memory, 8, FI_SEND);
    send_with(stale, 8);
}

static void close_a_region_in_use(void)
{
    open_both(0);
    post_send(0, 1, near.contexts);
    fi_close(&near.mr->fid);
}

static void send_to_a_removed_address(void)
{
    open_both(0);
    OK(fi_av_remove(near.av, &near.peer, 1, 0));
    send_with(near.mr, 1);
}

static void leave_completions_unread(void)
{
    open_both(1);
    post_receive(0, 1, &far.contexts[0]);
    post_receive(1, 1, &far.contexts[1]);
    for (;;) {
        fi_inject(near.ep, "x", 1, near.peer);
        fi_cq_read(near.cq, NULL, 0);
        fi_cq_read(far.cq, NULL, 0);
    }
}

static void retry_without_polling(void)
{
    open_both(0);
    for (;;) {
        fi_inject(near.ep, "x", 1, near.peer);
    }
}

static void *poll_near(void *unused)
{
    while (fi_cq_read(near.cq, NULL, 0) == -FI_EAGAIN) {
    }
    return unused;
}

static void call_from_two_threads(void)
{
    pthread_t other;

    open_both(0);
    OK(pthread_create(&other, NULL, poll_near, NULL));
    poll_near(NULL);
}

static void call_trywait(void)
{
    open_both(0);
    fi_trywait(near.fabric, (struct fid *[]){&near.cq->fid}, 1);
}

#define CLOSE_FIRST(object)                  \
    static void close_##object##_first(void) \
    {                                        \
        open_both(0);                        \
        fi_close(&near.object->fid);         \
    }
CLOSE_FIRST(ep)
CLOSE_FIRST(av)
CLOSE_FIRST(cq)
CLOSE_FIRST(domain)
CLOSE_FIRST(fabric)

static void close_nothing(void)
{
    open_both(0);
}

static void give_a_bad_seed(void)
{
    setenv("FABRIC_STRICT_SEED", "-1", 1);
    open_both(0);
}

static void give_a_bad_limit(void)
{
    setenv("FABRIC_STRICT_MEMLOCK", "64k", 1);
    open_both(0);
}

static void give_a_bad_profile(void)
{
    open_both(0);
}

const struct strict_case breach_cases[] = {
    CASE(inject_too_much, ALL_PROFILES, "inject-size"),
    CASE(send_too_much, ALL_PROFILES, "message-size"),
    CASE(read_too_much, "efa", "message-size"),
    CASE(gather_two_parts, ALL_PROFILES, "iov-limit"),
    CASE(write_unequal_lengths, "cxi", "rma-length"),
    CASE(omit_the_context, "efa psm3 opx", "missing-context"),
    CASE(reuse_a_context, "efa psm3 opx", "reused-context"),
    CASE(write_to_a_context, "efa psm3 opx", "context-changed"),
    CASE(keep_data_in_a_contexts_second_half, "efa opx", "context-changed"),
    CASE(omit_the_descriptor, "efa", "unregistered-buffer"),
    CASE(use_a_closed_descriptor, "efa cxi", "wrong-descriptor"),
    CASE(send_beyond_the_region, "efa", "wrong-descriptor"),
    CASE(send_from_a_receive_region, "efa", "mr-access"),
    CASE(write_to_a_read_only_region, "psm3", "mr-access"),
    CASE(skip_enabling_a_region, "cxi", "mr-not-enabled"),
    CASE(use_a_closed_key, ALL_PROFILES, "wrong-key"),
    CASE(read_beyond_the_region, "efa cxi", "remote-range"),
    CASE(address_in_the_wrong_mode, ALL_PROFILES, "remote-range"),
    CASE(send_from_replaced_pages, "efa", "stale-memory"),
    CASE(read_from_replaced_pages, "cxi", "stale-memory"),
    CASE(use_the_older_of_two_registrations, "efa", "stale-memory"),
    CASE(close_a_region_in_use, "efa cxi", "mr-in-use"),
    CASE(send_to_a_removed_address, "efa opx", "unknown-address"),
    CASE(leave_completions_unread, "psm3", "cq-overrun"),
    CASE(retry_without_polling, "cxi", "queue-overrun"),
    CASE(call_from_two_threads, "psm3", "concurrent-call"),
    CASE(call_trywait, "opx", "trywait"),
    CASE(close_ep_first, "cxi", "close-order"),
    CASE(close_av_first, "efa", "close-order"),
    CASE(close_cq_first, "efa", "close-order"),
    CASE(close_domain_first, "efa", "close-order"),
    CASE(close_fabric_first, "efa", "close-order"),
    CASE(close_nothing, "efa", "left-open"),
    CASE(give_a_bad_seed, "efa", "FABRIC_STRICT_SEED"),
    CASE(give_a_bad_limit, "efa", "FABRIC_STRICT_MEMLOCK"),
    CASE(give_a_bad_profile, "verbs", "FABRIC_STRICT_PROFILE"),
    {0},
};
