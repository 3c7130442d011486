/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests a link. Round trips measure its latency. Gets measure its bandwidth, because large MPI
 * messages use gets too.
 */
#include "doctor/link_tester.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "doctor/support.h"

enum tag {
    TAG_PING,
    TAG_PONG,
    TAG_YOUR_TURN,
    TAG_COUNT
};

enum {
    ROUND_TRIPS = 1001
};

#define SHORTEST_GET (64 * FAB_KIB)
#define LONGEST_GET (4 * FAB_MIB)
#define LATENCY_BUDGET (100 * FAB_MILLISECOND)
#define BANDWIDTH_BUDGET (200 * FAB_MILLISECOND)
/* A loss of one packet in a hundred shows reliably only in this much data. */
#define BYTES_FOR_LOSSES (16 * FAB_MIB)
#define LOSS_BUDGET FAB_SECOND
/* Added to the timeout, so that the transport gives up first: only it knows the cause. */
#define GRACE FAB_SECOND

/*
 * Where a partner can read this rank's test data. The structure is followed by the bytes from
 * fab_own_record, which the partner passes to fab_add_peer.
 */
struct test_info {
    uint64_t address;
    struct fab_handle handle;
};

/*
 * A partner whose test failed is kept until the tester is destroyed, because the transport may
 * still hold its operations.
 */
struct partner {
    struct partner *next;
    struct fab_peer *peer;
    int rank;
    struct test_info test_info;
    bool arrived[TAG_COUNT];
    bool lost;
    fab_time heard_at;

    struct fab_op get;
    bool got;
    int get_status;
    struct fab_region region;
    uint64_t landing[LONGEST_GET / sizeof(uint64_t)];
};

struct link_tester {
    struct fab_transport *transport;
    int rank;
    fab_time timeout;
    struct partner *partners;           /* the current partner, then those that failed */
    struct fab_transport_status before; /* the totals before the current partner's test */
    struct fab_region region;
    uint64_t source[LONGEST_GET / sizeof(uint64_t)];
};

static uint64_t pattern(int rank, size_t index)
{
    return (index + 1) * UINT64_C(0x9e3779b97f4a7c15) + (uint64_t) rank;
}

static void free_op(struct fab_op *op, int status)
{
    (void) status; /* a lost message shows as a missing answer */
    free(op);
}

static void send_tag(struct fab_peer *peer, enum tag tag)
{
    static uint64_t word;
    const struct fab_message message = {.tag = tag, .header = &word, .header_length = sizeof(word)};
    struct fab_op *op;

    if (fab_send_now(peer, &message)) {
        return;
    }
    op = allocated(malloc(sizeof(*op)));
    *op = (struct fab_op){.kind = FAB_OP_SEND, .complete = free_op, .message = message};
    if (fab_submit(peer, op) != FAB_PENDING) {
        free(op);
    }
}

static void receive(void *context, struct fab_peer *peer, uint8_t tag, void *data, size_t length)
{
    struct partner *partner = ((struct link_tester *) context)->partners;

    (void) data, (void) length;
    if (tag == TAG_PING) {
        send_tag(peer, TAG_PONG);
    }
    if (partner != NULL && partner->peer == peer && tag < TAG_COUNT) {
        partner->arrived[tag] = true;
        partner->heard_at = fab_now();
    }
}

static void peer_failed(void *context, struct fab_peer *peer)
{
    struct partner *partner = ((struct link_tester *) context)->partners;

    if (partner != NULL && partner->peer == peer) {
        partner->lost = true;
    }
}

static void get_complete(struct fab_op *op, int status)
{
    struct partner *partner = FAB_CONTAINER(op, struct partner, get);

    partner->got = true;
    partner->get_status = status;
}

/*
 * Runs progress until `*event` is set, and then clears it. Fails if the partner is lost, or is
 * silent for the timeout.
 */
static bool await(struct link_tester *link_tester, bool *event, struct fab_text *cause)
{
    struct partner *partner = link_tester->partners;

    partner->heard_at = fab_now();
    while (!*event && !partner->lost) {
        if (fab_now() - partner->heard_at > link_tester->timeout + GRACE) {
            fab_text_set(cause, "no answer came within %lld s",
                         (long long) (link_tester->timeout / FAB_SECOND));
            return false;
        }
        if (fab_progress(link_tester->transport) == 0) {
            sched_yield();
        }
    }
    if (partner->lost) {
        fab_describe_failure(partner->peer, cause);
    }
    *event = false;
    return !partner->lost;
}

static bool ping(struct link_tester *link_tester, struct fab_text *cause)
{
    send_tag(link_tester->partners->peer, TAG_PING);
    return await(link_tester, &link_tester->partners->arrived[TAG_PONG], cause);
}

static int compare_times(const void *left, const void *right)
{
    fab_time a = *(const fab_time *) left;
    fab_time b = *(const fab_time *) right;

    return (a > b) - (a < b);
}

static bool measure_latency(struct link_tester *link_tester, double *microseconds,
                            struct fab_text *cause)
{
    fab_time end = fab_now() + LATENCY_BUDGET;
    fab_time times[ROUND_TRIPS];
    fab_time median;
    size_t count = 0;

    do {
        fab_time start = fab_now();

        if (!ping(link_tester, cause)) {
            return false;
        }
        times[count++] = fab_now() - start;
    } while (count < ROUND_TRIPS && fab_now() < end);
    qsort(times, count, sizeof(times[0]), compare_times);
    median = times[count / 2];
    *microseconds = (double) median / 2 / FAB_MICROSECOND;
    return true;
}

static bool get(struct link_tester *link_tester, size_t length, struct fab_text *cause)
{
    struct partner *partner = link_tester->partners;
    int status;

    partner->get = (struct fab_op){.kind = FAB_OP_GET,
                                   .complete = get_complete,
                                   .access = {.local = partner->landing,
                                              .local_region = &partner->region,
                                              .address = partner->test_info.address,
                                              .length = length,
                                              .handle = partner->test_info.handle}};
    status = fab_submit(partner->peer, &partner->get);
    if (status == FAB_PENDING) {
        if (!await(link_tester, &partner->got, cause)) {
            return false;
        }
        status = partner->get_status;
    }
    return status == 0 || fab_text_failure(cause, status, "read its memory") == 0;
}

static bool landed_intact(const struct partner *partner, size_t length, struct fab_text *cause)
{
    for (size_t i = 0; i < length / sizeof(uint64_t); i++) {
        if (partner->landing[i] != pattern(partner->rank, i)) {
            fab_text_set(cause, "data arrived damaged");
            return false;
        }
    }
    return true;
}

/*
 * The gets start short and double while there is time, so that a slow link is not taken for a dead
 * one. Only gets of the greatest length reached count towards the rate, because a short get can
 * pass a rate limiter in one burst.
 */
static bool measure_bandwidth(struct link_tester *link_tester, double *rate, struct fab_text *cause)
{
    fab_time began_at = fab_now();
    size_t length = SHORTEST_GET / 2;
    size_t moved = 0;

    do {
        fab_time start;
        double latest;

        if (length < LONGEST_GET) {
            length *= 2;
            *rate = 0;
        }
        memset(link_tester->partners->landing, 0, length);
        start = fab_now();
        if (!get(link_tester, length, cause)) {
            return false;
        }
        latest = (double) length * FAB_MICROSECOND / (double) (fab_now() - start);
        *rate = latest > *rate ? latest : *rate;
        moved += length;

        /* Ping after each get, because the partner does not see gets and would time out. */
        if (!landed_intact(link_tester->partners, length, cause) || !ping(link_tester, cause)) {
            return false;
        }
    } while (fab_now() - began_at < (moved < BYTES_FOR_LOSSES ? LOSS_BUDGET : BANDWIDTH_BUDGET));
    return true;
}

static bool take_turn(struct link_tester *link_tester, struct measurement *result,
                      struct fab_text *cause)
{
    /* The first round trip opens the link. */
    bool measured = ping(link_tester, cause)
                    && measure_latency(link_tester, &result->microseconds, cause)
                    && measure_bandwidth(link_tester, &result->megabytes_per_second, cause);

    send_tag(link_tester->partners->peer, TAG_YOUR_TURN);
    return measured;
}

static void register_memory(struct link_tester *link_tester, void *base, unsigned access,
                            struct fab_region *region)
{
    if (fab_register(link_tester->transport, NULL, base, LONGEST_GET, access, region) != 0) {
        die("out of memory");
    }
}

static bool add_partner(struct link_tester *link_tester, int rank,
                        const struct test_info *test_info, size_t info_size, struct fab_text *cause)
{
    const struct fab_name name = {.rank = (uint32_t) rank};
    struct partner *partner;
    struct fab_peer *peer;

    if (link_tester->transport == NULL || info_size <= sizeof(*test_info)) {
        fab_text_set(cause, "the transport does not start on one of them");
        return false;
    }
    peer = fab_add_peer(link_tester->transport, name, test_info + 1, info_size - sizeof(*test_info),
                        cause);
    if (peer == NULL) {
        return false;
    }
    partner = allocated(calloc(1, sizeof(*partner)));
    partner->next = link_tester->partners;
    partner->peer = peer;
    partner->rank = rank;
    partner->test_info = *test_info;
    register_memory(link_tester, partner->landing, FAB_ACCESS_LOCAL_WRITE, &partner->region);
    link_tester->partners = partner;
    return true;
}

static void drop_partner(struct link_tester *link_tester)
{
    struct partner *partner = link_tester->partners;

    link_tester->partners = partner->next;
    fab_deregister(link_tester->transport, &partner->region);
    free(partner);
}

/*
 * The transport's totals cover all links, but only the link to the current partner has carried
 * anything since `before`.
 */
static void count_losses(struct link_tester *link_tester, struct measurement *result)
{
    struct fab_transport_status status = link_tester->before;

    (void) fab_check_traffic(link_tester->transport, FAB_SECOND);
    fab_describe_transport(link_tester->transport, 1, &status);
    result->segments_sent = (double) status.segments - (double) link_tester->before.segments;
    result->segments_lost =
        (double) status.retransmitted - (double) link_tester->before.retransmitted;
    link_tester->before = status;
}

struct measurement link_tester_measure(struct link_tester *link_tester, int rank,
                                       const void *test_info, size_t info_size,
                                       struct fab_text *cause)
{
    struct measurement result = {0};
    bool *turn;

    if (!add_partner(link_tester, rank, test_info, info_size, cause)) {
        return result;
    }
    turn = &link_tester->partners->arrived[TAG_YOUR_TURN];
    if (link_tester->rank < rank) {
        result.alive = take_turn(link_tester, &result, cause) && await(link_tester, turn, cause);
    } else {
        result.alive = await(link_tester, turn, cause) && take_turn(link_tester, &result, cause);
    }
    count_losses(link_tester, &result);
    if (result.alive) {
        drop_partner(link_tester);
    }
    return result;
}

struct link_tester *link_tester_create(struct fab_process *process, fab_time timeout)
{
    struct link_tester *link_tester = allocated(calloc(1, sizeof(*link_tester)));

    link_tester->rank = (int) process->name.rank;
    link_tester->timeout = timeout;
    process->context = link_tester;
    process->receive = receive;
    process->peer_failed = peer_failed;
    return link_tester;
}

void *link_tester_start(struct link_tester *link_tester, struct fab_transport *transport,
                        size_t *info_size)
{
    const void *record;
    size_t record_size;
    struct test_info *test_info;

    link_tester->transport = transport;
    if (transport == NULL) {
        *info_size = 0;
        return NULL;
    }
    for (size_t i = 0; i < LONGEST_GET / sizeof(uint64_t); i++) {
        link_tester->source[i] = pattern(link_tester->rank, i);
    }
    register_memory(link_tester, link_tester->source, FAB_ACCESS_REMOTE_READ, &link_tester->region);

    record = fab_own_record(transport, &record_size);
    *info_size = sizeof(*test_info) + record_size;
    test_info = allocated(calloc(1, *info_size));
    test_info->address = (uintptr_t) link_tester->source;
    test_info->handle = link_tester->region.handle;
    memcpy(test_info + 1, record, record_size);
    return test_info;
}

void link_tester_destroy(struct link_tester *link_tester)
{
    if (link_tester->transport != NULL) {
        for (struct partner *partner = link_tester->partners; partner != NULL;
             partner = partner->next) {
            fab_deregister(link_tester->transport, &partner->region);
        }
        fab_deregister(link_tester->transport, &link_tester->region);
        fab_close(link_tester->transport);
    }
    while (link_tester->partners != NULL) {
        struct partner *partner = link_tester->partners;

        link_tester->partners = partner->next;
        free(partner);
    }
    free(link_tester);
}
