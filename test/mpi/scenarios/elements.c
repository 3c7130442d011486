/* SPDX-License-Identifier: BSD-3-Clause */
/* Converts between the model's items and the bytes of an element. */
#include "test/mpi/scenarios/elements.h"

#include <inttypes.h>

#define SCALAR(type, family, c_type) \
    ((struct element){#type, type, family, sizeof(c_type), 0, sizeof(c_type)})
#define TWO_PARTS(type, family, first_type, second_at, extent) \
    ((struct element){#type, type, family, sizeof(first_type), second_at, extent})

struct element element_numbered(size_t number)
{
    const size_t longest = sizeof(long double);
    const struct element elements[] = {
        TWO_PARTS(MPI_SHORT_INT, INTEGER_PAIR, short, 4, 8),
        SCALAR(MPI_UINT8_T, INTEGER, uint8_t),
        SCALAR(MPI_UINT16_T, INTEGER, uint16_t),
        SCALAR(MPI_UINT32_T, INTEGER, uint32_t),
        SCALAR(MPI_UINT64_T, INTEGER, uint64_t),
        SCALAR(MPI_FLOAT, REAL, float),
        SCALAR(MPI_DOUBLE, REAL, double),
        SCALAR(MPI_LONG_DOUBLE, REAL, long double),
        TWO_PARTS(MPI_C_DOUBLE_COMPLEX, COMPLEX, double, 8, 16),
        TWO_PARTS(MPI_C_LONG_DOUBLE_COMPLEX, COMPLEX, long double, longest, 2 * longest),
        TWO_PARTS(MPI_DOUBLE_INT, REAL_PAIR, double, 8, 16),
        TWO_PARTS(MPI_LONG_DOUBLE_INT, REAL_PAIR, long double, longest, 2 * longest),
        TWO_PARTS(MPI_LONG_INT, INTEGER_PAIR, long, 8, 16),
    };

    return elements[number % COUNT_OF(elements)];
}

static bool is_pair(const struct element *element)
{
    return element->family >= INTEGER_PAIR;
}

static bool is_real(const struct element *element)
{
    return element->family != INTEGER && element->family != INTEGER_PAIR;
}

static uint64_t wrap(const struct element *element, uint64_t value)
{
    return element->family == INTEGER ? value & (UINT64_MAX >> (64 - 8 * element->first_size))
                                      : value;
}

struct item item_random(const struct element *element, struct dice *dice)
{
    uint64_t bits = dice_roll(dice);

    if (element->family == INTEGER) {
        return (struct item){.first = wrap(element, bits)};
    }
    return (struct item){bits % 1000, element->second_at > 0 ? (bits >> 32) % 1000 : 0};
}

MPI_Op element_reduction(const struct element *element, struct dice *dice, bool commuting)
{
    const MPI_Op of_numbers[] = {MPI_SUM, MPI_MAX, MPI_PROD, MPI_BXOR};
    const MPI_Op of_pairs[] = {MPI_MAXLOC, MPI_MINLOC};
    const size_t counts[] = {
        [INTEGER] = 4, [REAL] = 2, [COMPLEX] = 1, [INTEGER_PAIR] = 2, [REAL_PAIR] = 2};
    size_t choice = commuting ? 0 : dice_below(dice, counts[element->family]);

    return is_pair(element) ? of_pairs[choice % COUNT_OF(of_pairs)] : of_numbers[choice];
}

struct item item_combine(const struct element *element, MPI_Op op, struct item old,
                         struct item operand)
{
    if (op == MPI_SUM) {
        return (struct item){wrap(element, old.first + operand.first), old.second + operand.second};
    }
    if (op == MPI_PROD || op == MPI_BXOR) {
        return (struct item){.first = op == MPI_PROD ? wrap(element, old.first * operand.first)
                                                     : old.first ^ operand.first};
    }
    if (op == MPI_REPLACE || op == MPI_NO_OP) {
        return op == MPI_REPLACE ? operand : old;
    }
    if (old.first == operand.first) {
        return old.second < operand.second ? old : operand;
    }
    return (old.first > operand.first) == (op != MPI_MINLOC) ? old : operand;
}

union number {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f32;
    double f64;
    long double longest;
};

static void store(uint8_t *bytes, size_t size, bool real, uint64_t value)
{
    union number number;

    memset(&number, 0, sizeof(number));
    if (size > sizeof(double)) {
        number.longest = (long double) value;
    } else if (real) {
        size == sizeof(float) ? (void) (number.f32 = (float) value)
                              : (void) (number.f64 = (double) value);
    } else if (size > sizeof(uint16_t)) {
        size == sizeof(uint32_t) ? (void) (number.u32 = (uint32_t) value)
                                 : (void) (number.u64 = value);
    } else {
        size == sizeof(uint8_t) ? (void) (number.u8 = (uint8_t) value)
                                : (void) (number.u16 = (uint16_t) value);
    }
    memcpy(bytes, &number, size);
}

/* A long double has padding, which may hold anything. */
static bool holds(const uint8_t *bytes, size_t size, bool real, uint64_t value)
{
    union number number;

    if (size > sizeof(double)) {
        memcpy(&number, bytes, size);
        return number.longest == (long double) value;
    }
    store((uint8_t *) &number, size, real, value);
    return memcmp(bytes, &number, size) == 0;
}

static size_t second_size(const struct element *element)
{
    if (element->second_at == 0) {
        return 0;
    }
    return is_pair(element) ? sizeof(int) : element->first_size;
}

void items_store(const struct element *element, const struct item *items, size_t count,
                 uint8_t *bytes)
{
    for (size_t i = 0; i < count; i++, bytes += element->extent) {
        store(bytes, element->first_size, is_real(element), items[i].first);
        store(bytes + element->second_at, second_size(element), !is_pair(element), items[i].second);
    }
}

static bool has_clean_gaps(const struct element *element, const uint8_t *bytes)
{
    for (size_t i = element->first_size; i < element->extent; i++) {
        if (bytes[i] != 0
            && (i < element->second_at || i >= element->second_at + second_size(element))) {
            return false;
        }
    }
    return true;
}

void items_check(const struct element *element, const struct item *items, size_t count,
                 const uint8_t *bytes, const char *what)
{
    for (size_t i = 0; i < count; i++, bytes += element->extent) {
        CHECK(holds(bytes, element->first_size, is_real(element), items[i].first)
                  && holds(bytes + element->second_at, second_size(element), !is_pair(element),
                           items[i].second),
              "%s: %s number %zu of %zu is not (%" PRIu64 ", %" PRIu64 ")", what, element->name, i,
              count, items[i].first, items[i].second);
        CHECK(has_clean_gaps(element, bytes), "%s: a gap in %s number %zu has changed", what,
              element->name, i);
    }
}
