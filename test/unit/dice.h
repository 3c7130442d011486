/* SPDX-License-Identifier: BSD-3-Clause */
/* Seeded random numbers (SplitMix64), so that a failure can be replayed. */
#ifndef FAB_DICE_H
#define FAB_DICE_H

#include <stdbool.h>
#include <stdint.h>

struct dice {
    uint64_t state;
};

static inline uint64_t dice_roll(struct dice *dice)
{
    uint64_t bits = dice->state += 0x9e3779b97f4a7c15U;

    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

static inline uint64_t dice_below(struct dice *dice, uint64_t limit)
{
    return limit > 0 ? dice_roll(dice) % limit : 0;
}

static inline bool dice_chance(struct dice *dice, unsigned percent)
{
    return percent > 0 && dice_below(dice, 100) < percent;
}

#endif
