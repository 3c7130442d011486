/* SPDX-License-Identifier: BSD-3-Clause */
/* The reductions of accumulates: one loop for each operation on each type of element. */
#include "btl_fabric/win/reduce.h"

#include <string.h>

#include "btl_fabric/win/win.h"

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;
/* Fortran's REAL*16 is binary128, except where long double is IBM's pair of doubles. */
#if defined(__SIZEOF_FLOAT128__) && !defined(__LONG_DOUBLE_IBM128__)
__extension__ typedef __float128 quad;
#else
typedef long double quad;
#endif

/* Loops work on STRETCH bytes at a time, as a constant length is vectorised even at -O2. */
enum {
    STRETCH = 64
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types

/* `result` is an expression of the old value `a` and the operand `b`. */
#define LOOP(name, type, result)                                                           \
    static inline void name##_once(uint8_t *restrict to, const uint8_t *restrict from)     \
    {                                                                                      \
        type a;                                                                            \
        type b;                                                                            \
                                                                                           \
        memcpy(&a, to, sizeof(a));                                                         \
        memcpy(&b, from, sizeof(b));                                                       \
        a = result;                                                                        \
        memcpy(to, &a, sizeof(a));                                                         \
    }                                                                                      \
                                                                                           \
    static void name(uint8_t *restrict to, const uint8_t *restrict from, size_t length)    \
    {                                                                                      \
        size_t done = 0;                                                                   \
                                                                                           \
        for (; STRETCH % sizeof(type) == 0 && done + STRETCH <= length; done += STRETCH) { \
            for (size_t i = 0; i < STRETCH; i += sizeof(type)) {                           \
                name##_once(to + done + i, from + done + i);                               \
            }                                                                              \
        }                                                                                  \
        for (; done < length; done += sizeof(type)) {                                      \
            name##_once(to + done, from + done);                                           \
        }                                                                                  \
    }

#define ORDER_LOOPS(name, type)                    \
    LOOP(max_##name, type, (type) (a > b ? a : b)) \
    LOOP(min_##name, type, (type) (a < b ? a : b))

/*
 * Signed integers use these unsigned loops too, and so wrap around. The factor 1U keeps narrow
 * operands from being promoted to int.
 */
#define BIT_LOOPS(bits, type)                                     \
    LOOP(sum_##bits, type, (type) (a + b))                        \
    LOOP(product_##bits, type, (type) (1U * a * b))               \
    LOOP(logical_and_##bits, type, (type) (a != 0 && b != 0))     \
    LOOP(logical_or_##bits, type, (type) (a != 0 || b != 0))      \
    LOOP(logical_xor_##bits, type, (type) ((a != 0) != (b != 0))) \
    LOOP(and_##bits, type, (type) (a & b))                        \
    LOOP(or_##bits, type, (type) (a | b))                         \
    LOOP(xor_##bits, type, (type) (a ^ b))

#define INTEGER_LOOPS(bits)             \
    BIT_LOOPS(bits, uint##bits##_t)     \
    ORDER_LOOPS(i##bits, int##bits##_t) \
    ORDER_LOOPS(u##bits, uint##bits##_t)

#define REAL_LOOPS(name, type)                            \
    ORDER_LOOPS(name, type)                               \
    LOOP(sum_##name, type, a + b)                         \
    LOOP(product_##name, type, (a) * (b))                 \
    struct name##_complex {                               \
        type re, im;                                      \
    };                                                    \
    LOOP(product_##name##_complex, struct name##_complex, \
         ((struct name##_complex){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}))

/* Of equal values, the lower index wins. */
#define PAIR_LOOPS(name, value_type, index_type)                                 \
    struct __attribute__((packed)) name {                                        \
        value_type value;                                                        \
        index_type index;                                                        \
    };                                                                           \
    LOOP(max_##name, struct name,                                                \
         b.value > a.value || (b.value == a.value && b.index < a.index) ? b : a) \
    LOOP(min_##name, struct name,                                                \
         b.value < a.value || (b.value == a.value && b.index < a.index) ? b : a)

// NOLINTEND(bugprone-macro-parentheses)

/* clang-format off */
INTEGER_LOOPS(8)
INTEGER_LOOPS(16)
INTEGER_LOOPS(32)
INTEGER_LOOPS(64)
BIT_LOOPS(128, uint128)
ORDER_LOOPS(i128, int128)
REAL_LOOPS(f32, float)
REAL_LOOPS(f64, double)
REAL_LOOPS(extended, long double)
REAL_LOOPS(f128, quad)
PAIR_LOOPS(i16_i32, int16_t, int32_t)
PAIR_LOOPS(i32_i32, int32_t, int32_t)
PAIR_LOOPS(i64_i32, int64_t, int32_t)
PAIR_LOOPS(i64_i64, int64_t, int64_t)
PAIR_LOOPS(f32_i32, float, int32_t)
PAIR_LOOPS(f64_i32, double, int32_t)
PAIR_LOOPS(extended_i32, long double, int32_t)
PAIR_LOOPS(f32_f32, float, float)
PAIR_LOOPS(f64_f64, double, double)

#define INTEGER(sign, bits)                                                              \
    {(bits) / 8, {[FAB_MAX] = max_##sign##bits, [FAB_MIN] = min_##sign##bits,            \
                  [FAB_SUM] = sum_##bits, [FAB_PRODUCT] = product_##bits,                \
                  [FAB_LOGICAL_AND] = logical_and_##bits, [FAB_BITWISE_AND] = and_##bits, \
                  [FAB_LOGICAL_OR] = logical_or_##bits, [FAB_BITWISE_OR] = or_##bits,    \
                  [FAB_LOGICAL_XOR] = logical_xor_##bits, [FAB_BITWISE_XOR] = xor_##bits}}
#define REAL(name, type)                                            \
    {sizeof(type), {[FAB_MAX] = max_##name, [FAB_MIN] = min_##name, \
                    [FAB_SUM] = sum_##name, [FAB_PRODUCT] = product_##name}}
#define COMPLEX(name)               \
    {sizeof(struct name##_complex), \
     {[FAB_SUM] = sum_##name, [FAB_PRODUCT] = product_##name##_complex}}
#define PAIR(name) \
    {sizeof(struct name), {[FAB_MAX_LOCATION] = max_##name, [FAB_MIN_LOCATION] = min_##name}}

static const struct {
    size_t size;
    fab_reduction *loops[FAB_REPLACE];
} elements[FAB_ELEMENT_COUNT] = {
    [FAB_INT8]                  = INTEGER(i, 8),
    [FAB_INT16]                 = INTEGER(i, 16),
    [FAB_INT32]                 = INTEGER(i, 32),
    [FAB_INT64]                 = INTEGER(i, 64),
    [FAB_INT128]                = INTEGER(i, 128),
    [FAB_UINT8]                 = INTEGER(u, 8),
    [FAB_UINT16]                = INTEGER(u, 16),
    [FAB_UINT32]                = INTEGER(u, 32),
    [FAB_UINT64]                = INTEGER(u, 64),
    [FAB_FLOAT]                 = REAL(f32, float),
    [FAB_DOUBLE]                = REAL(f64, double),
    [FAB_LONG_DOUBLE]           = REAL(extended, long double),
    [FAB_QUAD]                  = REAL(f128, quad),
    [FAB_FLOAT_COMPLEX]         = COMPLEX(f32),
    [FAB_DOUBLE_COMPLEX]        = COMPLEX(f64),
    [FAB_LONG_DOUBLE_COMPLEX]   = COMPLEX(extended),
    [FAB_QUAD_COMPLEX]          = COMPLEX(f128),
    [FAB_INT16_AND_INT32]       = PAIR(i16_i32),
    [FAB_INT32_AND_INT32]       = PAIR(i32_i32),
    [FAB_INT64_AND_INT32]       = PAIR(i64_i32),
    [FAB_INT64_AND_INT64]       = PAIR(i64_i64),
    [FAB_FLOAT_AND_INT32]       = PAIR(f32_i32),
    [FAB_DOUBLE_AND_INT32]      = PAIR(f64_i32),
    [FAB_LONG_DOUBLE_AND_INT32] = PAIR(extended_i32),
    [FAB_FLOAT_AND_FLOAT]       = PAIR(f32_f32),
    [FAB_DOUBLE_AND_DOUBLE]     = PAIR(f64_f64),
};
/* clang-format on */

fab_reduction *fab_reduction_of(unsigned update, unsigned element)
{
    return update < FAB_REPLACE && element < FAB_ELEMENT_COUNT ? elements[element].loops[update]
                                                               : NULL;
}

bool fab_win_can_reduce(enum fab_update update, enum fab_element element)
{
    return fab_reduction_of(update, element) != NULL;
}

size_t fab_element_size(enum fab_element element)
{
    return elements[element].size;
}

bool fab_element_is_floating(enum fab_element element)
{
    return (element >= FAB_FLOAT && element <= FAB_QUAD_COMPLEX) || element >= FAB_FLOAT_AND_INT32;
}
