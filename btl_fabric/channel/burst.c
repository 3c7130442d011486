/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Decides whether to hold a message for the next one, by learning from earlier bursts.
 *
 * Two kinds of evidence allow a message to be held. Each keeps a score, `penalty`, in units of one
 * send. When a burst ends, the sends that holding would have saved are subtracted from the penalty.
 * The time for which holding would have delayed the messages is converted to sends, multiplied by
 * WAIT_PENALTY, and added. So at worst, holding loses a fraction of what it has gained.
 *
 * - fab_burst_pattern.penalty belongs to the bursts that go to one peer and whose first message has
 *   one length. It falls while those bursts keep having the same number of messages. Once it is 0
 *   or less, messages are held until the burst has that number, and the last message sends the
 *   packet.
 * - fab_burst.penalty belongs to a channel. It falls when the application calls progress right
 *   after its bursts, whatever their length. Messages are held once the burst has more messages
 *   than this penalty.
 */
#include "btl_fabric/channel/burst.h"

#include "btl_fabric/channel/outbox.h"

#define LEAST_SEND_COST (3 * FAB_MICROSECOND / 2)
/*
 * The least value of longest_gap on a distant link, where a packet costs more than the time to send
 * it, and a short wait matters less.
 */
#define DISTANT_GAP (20 * FAB_MICROSECOND)
#define LONGEST_WAIT FAB_MILLISECOND /* the ticker sends a held packet by then */

enum {
    FIRST_PENALTY = 16,
    LEAST_PENALTY = -64,
    MOST_PENALTY = 1024,
    WAIT_PENALTY = 4,
    /*
     * The clock is read once per HELD_PER_CHECK held messages, and for every message of at least
     * CHECKED_LENGTH bytes.
     */
    HELD_PER_CHECK = 16,
    CHECKED_LENGTH = 2048,
    BYTES_PER_NANOSECOND = 2, /* the rate of a slow copy */
};

void fab_bursts_init(struct fab_bursts *bursts)
{
    /* Burst numbers start at 1, so that a new channel, whose number is 0, is in no burst. */
    *bursts = (struct fab_bursts){.number = 1, .send_cost = LEAST_SEND_COST};
    fab_list_init(&bursts->watched);
}

void fab_burst_init(struct fab_burst *burst, struct fab_bursts *bursts)
{
    *burst = (struct fab_burst){.salt = ++bursts->channel_count, .penalty = FIRST_PENALTY};
    fab_list_init(&burst->on_watched);
}

/* The longest time between two messages for which a shared packet is worth the wait. */
static fab_time longest_gap(const struct fab_channel *channel)
{
    const struct fab_link *link = channel->bundle.primary;
    fab_time gap = 2 * channel->all->bursts.send_cost;

    return link != NULL && FAB_UNLIKELY(fab_link_is_distant(link)) && gap < DISTANT_GAP
               ? DISTANT_GAP
               : gap;
}

/* Learning from bursts */

static struct fab_burst_pattern *pattern_for(struct fab_bursts *bursts, uint32_t key)
{
    return &bursts->patterns[key >> (32 - FAB_PATTERN_BITS)];
}

static int16_t clamp_penalty(int64_t penalty, int64_t least)
{
    return (int16_t) (penalty < least ? least : penalty > MOST_PENALTY ? MOST_PENALTY : penalty);
}

/* `wait` is the penalty, in sends, for the time that held messages waited or would have waited. */
static void learn_pattern(struct fab_burst_pattern *pattern, const struct fab_burst *burst,
                          int64_t wait)
{
    uint16_t length = (uint16_t) fab_min(burst->length, INT16_MAX);
    int64_t error = (int64_t) fab_max(length, pattern->length);

    if (pattern->key != burst->key) {
        *pattern = (struct fab_burst_pattern){burst->key, length, clamp_penalty(length, 0)};
    } else if (pattern->length == length) {
        /*
         * The penalty may fall to -2 * length. An interrupt can make one burst look like two
         * shorter ones, which raises the penalty; the margin keeps the pattern in use despite that.
         */
        pattern->penalty = clamp_penalty(pattern->penalty - (length - 1), -2 * (int64_t) length);
    } else {
        pattern->penalty = clamp_penalty(
            pattern->penalty + error + (length < pattern->length ? wait : 0), INT16_MIN);
        pattern->length = pattern->penalty > 0 ? length : pattern->length;
    }
}

static void learn(struct fab_channel *channel, fab_time pause)
{
    struct fab_burst *burst = &channel->burst;
    int64_t wait = WAIT_PENALTY * (fab_shorter(pause, LONGEST_WAIT) / longest_gap(channel));

    learn_pattern(pattern_for(&channel->all->bursts, burst->key), burst, wait);
    /* Without a pattern, the first message is sent at once, so a burst takes at least two sends. */
    if (burst->length > 1) {
        burst->penalty = clamp_penalty(burst->penalty + wait - (burst->length - 2), LEAST_PENALTY);
    }
}

/* Ending a burst */

/*
 * Returns the time since `active_at` that the held messages do not account for, and restarts the
 * measurement.
 */
static fab_time take_pause(struct fab_bursts *bursts)
{
    fab_time before = bursts->active_at + bursts->excused;

    fab_bursts_note_activity(bursts);
    return bursts->active_at > before ? bursts->active_at - before : 0;
}

static void start_next(struct fab_bursts *bursts)
{
    bursts->number++;
    bursts->has_begun = false;
}

FAB_OUT_OF_LINE static void learn_all(struct fab_bursts *bursts, fab_time pause, bool sends)
{
    FAB_LIST_EACH (entry, &bursts->watched) {
        struct fab_channel *channel = FAB_CONTAINER(entry, struct fab_channel, burst.on_watched);

        fab_list_remove(entry);
        learn(channel, pause);
        if (sends && channel->bundle.primary != NULL) {
            fab_outbox_seal_if_open(channel);
        }
    }
}

void fab_channels_end_burst(struct fab_channels *channels)
{
    struct fab_bursts *bursts = &channels->bursts;

    if (!bursts->has_begun) {
        return;
    }
    if (!fab_list_empty(&bursts->watched)) {
        learn_all(bursts, take_pause(bursts), false);
    }
    start_next(bursts);
}

void fab_channels_note_tick(struct fab_channels *channels)
{
    struct fab_bursts *bursts = &channels->bursts;
    fab_time pause = take_pause(bursts);

    FAB_LIST_EACH (entry, &channels->busy) {
        struct fab_channel *channel = FAB_CONTAINER(entry, struct fab_channel, on_busy);

        if (channel->outbox.open != NULL) {
            fab_count_event(channel->context, FAB_TIMER_FLUSHES);
        }
    }
    /*
     * The ticker may have taken the core from the application in the middle of a burst. A pause of
     * up to DISTANT_GAP is put down to that, and does not end the burst.
     */
    if (pause > DISTANT_GAP) {
        learn_all(bursts, pause, false);
        start_next(bursts);
    }
}

/*
 * If the application has paused since its last message, ends the burst and sends the held messages,
 * which have waited long enough.
 */
FAB_OUT_OF_LINE static void end_if_paused(struct fab_channel *channel)
{
    struct fab_bursts *bursts = &channel->all->bursts;
    bool times_send = bursts->held == 0;
    fab_time pause = take_pause(bursts);

    if (pause > longest_gap(channel)) {
        learn_all(bursts, pause, true);
        start_next(bursts);
    }
    bursts->times_send = times_send;
}

/* Adding a message to a burst */

static bool is_in_burst(const struct fab_channel *channel)
{
    return channel->burst.number == channel->all->bursts.number;
}

static bool expects_more_than(const struct fab_burst *burst, uint32_t length)
{
    return length < burst->expected
           || (length > burst->expected && (int64_t) length > burst->penalty);
}

/* Bursts are told apart by their peer, and by the length of their first message. */
static bool begin(struct fab_channel *channel, size_t length)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    struct fab_bursts *bursts = &channel->all->bursts;
    struct fab_burst *burst = &channel->burst;
    uint32_t key = (uint32_t) (((uint64_t) burst->salt << 32 | length) * golden_ratio >> 32);
    const struct fab_burst_pattern *pattern = pattern_for(bursts, key);

    burst->number = bursts->number;
    burst->key = key;
    burst->length = 1;
    burst->expected = 0;
    if (FAB_LIKELY(pattern->key != key || pattern->length <= 1)) {
        return false;
    }
    burst->expected = pattern->penalty <= 0 ? pattern->length : 0;
    fab_list_ensure(&bursts->watched, &burst->on_watched);
    return burst->expected > 0;
}

static bool needs_clock(const struct fab_channel *channel, size_t length)
{
    return channel->all->bursts.held % HELD_PER_CHECK == 0 || length >= CHECKED_LENGTH
           || !is_in_burst(channel)
           || !expects_more_than(&channel->burst, channel->burst.length + 1);
}

bool fab_burst_add(struct fab_channel *channel, size_t length)
{
    struct fab_bursts *bursts = &channel->all->bursts;
    struct fab_burst *burst = &channel->burst;
    bool is_first = !bursts->has_begun;

    bursts->times_send = false;
    /*
     * While callbacks run, holding is safe without a pattern or a penalty, because every busy
     * channel is flushed when they return. The burst's first message on a channel is still sent at
     * once, and only the later ones are held.
     */
    if (channel->all->flush_follows) {
        bool follows = is_in_burst(channel);

        burst->number = bursts->number;
        bursts->has_begun = true;
        return follows;
    }
    if (!is_first && needs_clock(channel, length)) {
        end_if_paused(channel);
    }
    bursts->has_begun = true;
    if (!is_in_burst(channel)) {
        bool expects_more = begin(channel, length);

        if (is_first && expects_more) {
            fab_bursts_note_activity(bursts);
        }
        return expects_more;
    }
    burst->length += burst->length < UINT32_MAX;
    fab_list_ensure(&bursts->watched, &burst->on_watched);
    return expects_more_than(burst, burst->length);
}

void fab_burst_hold(struct fab_channel *channel, size_t length)
{
    struct fab_bursts *bursts = &channel->all->bursts;

    bursts->held++;
    bursts->excused += longest_gap(channel) + (fab_time) (length / BYTES_PER_NANOSECOND);
    fab_channel_mark_busy(channel);
}

/*
 * Also measures `send_cost`. A slow send may only have been interrupted, so the estimate falls at
 * once, but rises by at most a quarter each time.
 */
void fab_burst_send(struct fab_channel *channel)
{
    struct fab_bursts *bursts = &channel->all->bursts;
    bool timed = bursts->times_send && channel->outbox.open->buffer.length <= FAB_SMALL_PACKET;
    fab_time before = bursts->active_at;

    fab_outbox_seal(channel);
    if (FAB_UNLIKELY(timed)) {
        fab_time cost =
            fab_shorter(bursts->active_at - before, bursts->send_cost + bursts->send_cost / 4);

        bursts->send_cost = cost > LEAST_SEND_COST ? cost : LEAST_SEND_COST;
    }
}
