/* SPDX-License-Identifier: BSD-3-Clause */
/* Predefined datatypes of every size, with a plain model of their values and of the reductions. */
#ifndef TEST_ELEMENTS_H
#define TEST_ELEMENTS_H

#include "test/mpi/scenarios/scenario.h"
#include "test/unit/dice.h"

/* The value of an element. `second` is the index of a pair, or the imaginary part. */
struct item {
    uint64_t first;
    uint64_t second;
};

enum family {
    INTEGER,
    REAL,
    COMPLEX,
    INTEGER_PAIR,
    REAL_PAIR,
};

struct element {
    const char *name;
    MPI_Datatype type;
    enum family family;
    size_t first_size;
    size_t second_at; /* 0 if there is no second part */
    size_t extent;
};

enum {
    PLAIN_ELEMENT = 3 /* the number of MPI_UINT32_T */
};

/* Accepts any number, and wraps around the list of elements. */
struct element element_numbered(size_t number);

/* Real values are small whole numbers, so that their sums are exact in any order. */
struct item item_random(const struct element *element, struct dice *dice);

/*
 * Picks a reduction that is valid for the element. With `commuting`, picks the one whose result
 * never depends on the order.
 */
MPI_Op element_reduction(const struct element *element, struct dice *dice, bool commuting);

struct item item_combine(const struct element *element, MPI_Op op, struct item old,
                         struct item operand);

/* Lays the items out for MPI, and leaves the gaps within them alone. */
void items_store(const struct element *element, const struct item *items, size_t count,
                 uint8_t *bytes);

/* Fails unless the bytes hold the items, with zeroes in their gaps. */
void items_check(const struct element *element, const struct item *items, size_t count,
                 const uint8_t *bytes, const char *what);

#endif
