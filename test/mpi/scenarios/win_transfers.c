/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Seeded random programs of locks. Each rank has an account in each of two windows. Writers move
 * amounts between accounts under several exclusive locks, and readers sum all accounts under shared
 * locks or MPI_Win_lock_all. All take their locks in one order, and release them in any.
 */
#include <inttypes.h>

#include "test/mpi/scenarios/window.h"
#include "test/unit/dice.h"

enum {
    WINDOWS = 2,
    RANKS_MAX = 16,
    ACCOUNTS_MAX = WINDOWS * RANKS_MAX,
    TRANSACTIONS = 100,
};

static struct window windows[WINDOWS];

/* Accounts are numbered in the order of locking. */

static int account_count(void)
{
    return WINDOWS * job.size;
}

static MPI_Win win_of(int account)
{
    return windows[account / job.size].handle;
}

static int rank_of(int account)
{
    return account % job.size;
}

static MPI_Aint place_of(int account)
{
    return window_at(&windows[account / job.size], rank_of(account), 0);
}

static void get(int account, int64_t *balance)
{
    MPI_Get(balance, 1, MPI_INT64_T, rank_of(account), place_of(account), 1, MPI_INT64_T,
            win_of(account));
}

static void shuffle(struct dice *dice, int *numbers, int count)
{
    for (int i = count - 1; i > 0; i--) {
        int other = (int) dice_below(dice, (uint64_t) i + 1);
        int kept = numbers[i];

        numbers[i] = numbers[other];
        numbers[other] = kept;
    }
}

/* Writers */

struct transfer {
    int count;
    int accounts[ACCOUNTS_MAX];
    int64_t amounts[ACCOUNTS_MAX]; /* their sum is 0 */
};

static struct transfer transfer_new(struct dice *dice)
{
    struct transfer transfer = {0};

    for (int account = 0; account < account_count(); account++) {
        if (dice_below(dice, (uint64_t) account_count()) < 3) {
            int64_t amount = 1 + (int64_t) dice_below(dice, 1000);

            transfer.accounts[transfer.count] = account;
            transfer.amounts[transfer.count++] += amount;
            transfer.amounts[0] -= amount;
        }
    }
    return transfer;
}

/* A get and a put would lose an amount if two writers were ever let in together. */
static void carry_out(struct transfer *transfer, struct dice *dice)
{
    int64_t balances[ACCOUNTS_MAX] = {0};

    for (int i = 0; i < transfer->count; i++) {
        int account = transfer->accounts[i];

        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank_of(account), 0, win_of(account));
    }
    for (int i = 0; i < transfer->count; i++) {
        int account = transfer->accounts[i];
        bool reads_first = dice_chance(dice, 30);

        if (reads_first) {
            get(account, &balances[i]);
            MPI_Win_flush(rank_of(account), win_of(account));
        }
        balances[i] += transfer->amounts[i];
        MPI_Accumulate(&balances[i], 1, MPI_INT64_T, rank_of(account), place_of(account), 1,
                       MPI_INT64_T, reads_first ? MPI_REPLACE : MPI_SUM, win_of(account));
        window_claim(&windows[account / job.size], rank_of(account), ATOMICS, 1);
    }
    shuffle(dice, transfer->accounts, transfer->count);
    for (int i = 0; i < transfer->count; i++) {
        MPI_Win_unlock(rank_of(transfer->accounts[i]), win_of(transfer->accounts[i]));
    }
}

/* Readers */

static void audit(struct dice *dice)
{
    const bool locks_all[WINDOWS] = {dice_chance(dice, 60), dice_chance(dice, 60)};
    int64_t balances[ACCOUNTS_MAX] = {0};
    int order[ACCOUNTS_MAX] = {0};
    int64_t sum = 0;

    for (int account = 0; account < account_count(); account++) {
        if (!locks_all[account / job.size]) {
            MPI_Win_lock(MPI_LOCK_SHARED, rank_of(account), 0, win_of(account));
        } else if (rank_of(account) == 0) {
            MPI_Win_lock_all(0, win_of(account));
        }
        order[account] = account;
    }
    shuffle(dice, order, account_count());
    for (int i = 0; i < account_count(); i++) {
        get(order[i], &balances[order[i]]);
    }
    if (dice_chance(dice, 30)) {
        MPI_Win_flush_all(windows[0].handle);
    }
    for (int i = 0; i < account_count(); i++) {
        if (!locks_all[order[i] / job.size]) {
            MPI_Win_unlock(rank_of(order[i]), win_of(order[i]));
        } else if (rank_of(order[i]) == 0) {
            MPI_Win_unlock_all(win_of(order[i]));
        }
    }
    for (int account = 0; account < account_count(); account++) {
        sum += balances[account];
    }
    CHECK(sum == 0, "a reader has seen half of a transfer: the sum is %" PRId64, sum);
}

/* Every rank draws all ranks' transfers, and so knows what its accounts hold in the end. */
static void run_transfers(uint64_t seed)
{
    struct dice shared = {seed};
    struct dice own = {seed << 8 | (uint64_t) job.rank};
    int64_t model[ACCOUNTS_MAX] = {0};

    for (size_t i = 0; i < WINDOWS; i++) {
        windows[i] = window_new((seed + i) % WINDOW_KINDS, sizeof(int64_t), false);
        memset(windows[i].memory.data, 0, sizeof(int64_t));
    }
    describe_step("the transfers of seed %" PRIu64, seed);
    meet();
    for (int turn = 0; turn < TRANSACTIONS * job.size; turn++) {
        bool writes = dice_chance(&shared, 50);
        struct transfer transfer = writes ? transfer_new(&shared) : (struct transfer){0};

        for (int i = 0; i < transfer.count; i++) {
            model[transfer.accounts[i]] += transfer.amounts[i];
        }
        if (turn % job.size == job.rank) {
            writes ? carry_out(&transfer, &own) : audit(&own);
        }
    }
    meet();
    for (int i = 0; i < WINDOWS; i++) {
        CHECK(memcmp(windows[i].memory.data, &model[i * job.size + job.rank], sizeof(int64_t)) == 0,
              "an amount was lost in window %d", i);
        window_free(&windows[i]);
    }
}

JOB_SCENARIO(random_transfers, ONE_SIDED)
{
    CHECK(job.size <= RANKS_MAX, "too many ranks");
    for (uint64_t seed = 0; seed < WINDOW_KINDS; seed++) {
        run_transfers(seed);
    }
}
