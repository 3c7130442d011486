/* SPDX-License-Identifier: BSD-3-Clause */
/* Every predefined operation on every predefined type that has it, against plain arithmetic. */
#include "test/mpi/scenarios/window.h"

enum {
    ITEMS = 3001, /* more than a frame of any path holds, for the longer types */
    ITEM_MAX = 32,
};

/* The two halves of a complex number or of a pair. Other types have only the first. */
struct value {
    long double first, second;
};

enum family {
    INTEGER = 1 << 0,
    REAL = 1 << 1,
    COMPLEX = 1 << 2,
    LOGICAL = 1 << 3,
    BYTE = 1 << 4,
    PAIR = 1 << 5,
    FORTRAN_INTEGER = 1 << 6,
};

struct format {
    void (*store)(void *items, size_t i, int first, int second);
    struct value (*load)(const void *items, size_t i);
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define SINGLE(name, type)                                                 \
    static void store_##name(void *items, size_t i, int first, int second) \
    {                                                                      \
        (void) second;                                                     \
        ((type *) items)[i] = (type) first;                                \
    }                                                                      \
    static struct value load_##name(const void *items, size_t i)           \
    {                                                                      \
        return (struct value){(long double) ((const type *) items)[i], 0}; \
    }                                                                      \
    static const struct format name = {store_##name, load_##name}

#define DOUBLE(name, type, second_type)                                               \
    struct name {                                                                     \
        type first;                                                                   \
        second_type second;                                                           \
    };                                                                                \
    static void store_##name(void *items, size_t i, int first, int second)            \
    {                                                                                 \
        ((struct name *) items)[i].first = (type) first;                              \
        ((struct name *) items)[i].second = (second_type) second;                     \
    }                                                                                 \
    static struct value load_##name(const void *items, size_t i)                      \
    {                                                                                 \
        const struct name *item = (const struct name *) items + i;                    \
        return (struct value){(long double) item->first, (long double) item->second}; \
    }                                                                                 \
    static const struct format name = {store_##name, load_##name}
// NOLINTEND(bugprone-macro-parentheses)

SINGLE(i8, int8_t);
SINGLE(i16, int16_t);
SINGLE(i32, int32_t);
SINGLE(i64, int64_t);
SINGLE(u8, uint8_t);
SINGLE(u16, uint16_t);
SINGLE(u32, uint32_t);
SINGLE(u64, uint64_t);
SINGLE(truth, bool);
SINGLE(f32, float);
SINGLE(f64, double);
SINGLE(extended, long double);
DOUBLE(f32_f32, float, float);
DOUBLE(f64_f64, double, double);
DOUBLE(two_extended, long double, long double);
DOUBLE(i16_int, short, int);
DOUBLE(i32_int, int, int);
DOUBLE(i64_int, long, int);
DOUBLE(f32_int, float, int);
DOUBLE(f64_int, double, int);
DOUBLE(extended_int, long double, int);

struct type {
    const char *name;
    MPI_Datatype handle;
    enum family family;
    const struct format *format;
};

static struct value of_integers(MPI_Op op, int a, int b)
{
    if (op == MPI_LAND || op == MPI_LOR) {
        return (struct value){op == MPI_LAND ? a && b : a || b, 0};
    }
    if (op == MPI_BAND || op == MPI_BOR) {
        return (struct value){op == MPI_BAND ? a & b : a | b, 0};
    }
    return (struct value){op == MPI_LXOR ? !a != !b : a ^ b, 0};
}

static struct value combine(MPI_Op op, struct value a, struct value b)
{
    if (op == MPI_REPLACE || op == MPI_NO_OP) {
        return op == MPI_REPLACE ? b : a;
    }
    if (op == MPI_SUM) {
        return (struct value){a.first + b.first, a.second + b.second};
    }
    if (op == MPI_PROD) {
        return (struct value){a.first * b.first - a.second * b.second,
                              a.first * b.second + a.second * b.first};
    }
    if (op != MPI_MAX && op != MPI_MIN && op != MPI_MAXLOC && op != MPI_MINLOC) {
        return of_integers(op, (int) a.first, (int) b.first);
    }
    if (a.first == b.first) {
        return a.second < b.second ? a : b;
    }
    return (a.first > b.first) == (op == MPI_MAX || op == MPI_MAXLOC) ? a : b;
}

static void expect_value(struct value found, struct value wanted, size_t i)
{
    CHECK(found.first == wanted.first && found.second == wanted.second,
          "item %zu is (%Lg, %Lg), and not (%Lg, %Lg)", i, found.first, found.second, wanted.first,
          wanted.second);
}

static void try_operation(const struct window *window, int target, const struct type *type,
                          MPI_Op op)
{
    static long double buffers[4][(size_t) ITEMS * ITEM_MAX / sizeof(long double)];
    const struct format *format = type->format;
    /* Comparisons get negative values too, to show whether the type is treated as signed. */
    int low = op == MPI_MAX || op == MPI_MIN || op == MPI_MAXLOC || op == MPI_MINLOC ? -2 : 0;
    void *old = buffers[0];
    void *operands = buffers[1];
    void *fetched = buffers[2];
    void *after = buffers[3];
    MPI_Datatype handle = type->handle;

    for (int i = 0; i < ITEMS; i++) {
        format->store(old, (size_t) i, low + i % 5, i % 3);
        format->store(operands, (size_t) i, low + i % 7, i % 4);
    }
    MPI_Accumulate(old, ITEMS, handle, target, 0, ITEMS, handle, MPI_REPLACE, window->handle);
    MPI_Get_accumulate(operands, ITEMS, handle, fetched, ITEMS, handle, target, 0, ITEMS, handle,
                       op, window->handle);
    MPI_Win_flush(target, window->handle);
    MPI_Get(after, ITEMS, handle, target, 0, ITEMS, handle, window->handle);
    MPI_Win_flush(target, window->handle);
    for (size_t i = 0; i < ITEMS; i++) {
        expect_value(format->load(fetched, i), format->load(old, i), i);
        expect_value(format->load(after, i),
                     combine(op, format->load(old, i), format->load(operands, i)), i);
    }
    claim(path_to(target), ATOMICS, 2);
}

static void try_type(const struct window *window, int target, const struct type *type)
{
    const unsigned integers = INTEGER | FORTRAN_INTEGER;
    const struct {
        MPI_Op op;
        unsigned families;
    } ops[] = {
        {MPI_MAX, integers | REAL},
        {MPI_MIN, integers | REAL},
        {MPI_SUM, integers | REAL | COMPLEX},
        {MPI_PROD, integers | REAL | COMPLEX},
        {MPI_LAND, INTEGER | LOGICAL},
        {MPI_LOR, INTEGER | LOGICAL},
        {MPI_LXOR, INTEGER | LOGICAL},
        {MPI_BAND, integers | BYTE},
        {MPI_BOR, integers | BYTE},
        {MPI_BXOR, integers | BYTE},
        {MPI_MAXLOC, PAIR},
        {MPI_MINLOC, PAIR},
        {MPI_REPLACE, ~0U},
        {MPI_NO_OP, ~0U},
    };
    int size = 0;

    /* An Open MPI without Fortran has no such types. */
    MPI_Type_size(type->handle, &size);
    for (size_t i = 0; size > 0 && i < COUNT_OF(ops); i++) {
        if (ops[i].families & type->family) {
            describe_step("operation %zu on %s", i, type->name);
            try_operation(window, target, type, ops[i].op);
        }
    }
}

#define TYPE(handle, family, format)       \
    {                                      \
#handle, handle, family, &(format) \
    }

PAIR_SCENARIO(every_type, ONE_SIDED)
{
    /* clang-format off */
    const struct type types[] = {
        TYPE(MPI_SIGNED_CHAR, INTEGER, i8), TYPE(MPI_UNSIGNED_CHAR, INTEGER, u8),
        TYPE(MPI_SHORT, INTEGER, i16), TYPE(MPI_UNSIGNED_SHORT, INTEGER, u16),
        TYPE(MPI_INT, INTEGER, i32), TYPE(MPI_UNSIGNED, INTEGER, u32),
        TYPE(MPI_LONG, INTEGER, i64), TYPE(MPI_UNSIGNED_LONG, INTEGER, u64),
        TYPE(MPI_LONG_LONG, INTEGER, i64), TYPE(MPI_UNSIGNED_LONG_LONG, INTEGER, u64),
        TYPE(MPI_INT8_T, INTEGER, i8), TYPE(MPI_UINT8_T, INTEGER, u8),
        TYPE(MPI_INT16_T, INTEGER, i16), TYPE(MPI_UINT16_T, INTEGER, u16),
        TYPE(MPI_INT32_T, INTEGER, i32), TYPE(MPI_UINT32_T, INTEGER, u32),
        TYPE(MPI_INT64_T, INTEGER, i64), TYPE(MPI_UINT64_T, INTEGER, u64),
        TYPE(MPI_AINT, FORTRAN_INTEGER, i64), TYPE(MPI_OFFSET, FORTRAN_INTEGER, i64),
        TYPE(MPI_COUNT, FORTRAN_INTEGER, i64), TYPE(MPI_INTEGER, FORTRAN_INTEGER, i32),
        TYPE(MPI_INTEGER1, FORTRAN_INTEGER, i8), TYPE(MPI_INTEGER2, FORTRAN_INTEGER, i16),
        TYPE(MPI_INTEGER4, FORTRAN_INTEGER, i32), TYPE(MPI_INTEGER8, FORTRAN_INTEGER, i64),
        TYPE(MPI_FLOAT, REAL, f32), TYPE(MPI_DOUBLE, REAL, f64),
        TYPE(MPI_LONG_DOUBLE, REAL, extended), TYPE(MPI_REAL, REAL, f32),
        TYPE(MPI_DOUBLE_PRECISION, REAL, f64), TYPE(MPI_REAL4, REAL, f32),
        TYPE(MPI_REAL8, REAL, f64),
        TYPE(MPI_C_FLOAT_COMPLEX, COMPLEX, f32_f32), TYPE(MPI_C_DOUBLE_COMPLEX, COMPLEX, f64_f64),
        TYPE(MPI_C_LONG_DOUBLE_COMPLEX, COMPLEX, two_extended),
        TYPE(MPI_CXX_FLOAT_COMPLEX, COMPLEX, f32_f32),
        TYPE(MPI_CXX_DOUBLE_COMPLEX, COMPLEX, f64_f64),
        TYPE(MPI_CXX_LONG_DOUBLE_COMPLEX, COMPLEX, two_extended),
        TYPE(MPI_COMPLEX, COMPLEX, f32_f32), TYPE(MPI_DOUBLE_COMPLEX, COMPLEX, f64_f64),
        TYPE(MPI_C_BOOL, LOGICAL, truth), TYPE(MPI_CXX_BOOL, LOGICAL, truth),
        TYPE(MPI_LOGICAL, LOGICAL, i32), TYPE(MPI_BYTE, BYTE, u8),
        TYPE(MPI_SHORT_INT, PAIR, i16_int), TYPE(MPI_2INT, PAIR, i32_int),
        TYPE(MPI_LONG_INT, PAIR, i64_int), TYPE(MPI_FLOAT_INT, PAIR, f32_int),
        TYPE(MPI_DOUBLE_INT, PAIR, f64_int), TYPE(MPI_LONG_DOUBLE_INT, PAIR, extended_int),
        TYPE(MPI_2INTEGER, PAIR, i32_int), TYPE(MPI_2REAL, PAIR, f32_f32),
        TYPE(MPI_2DOUBLE_PRECISION, PAIR, f64_f64),
    };
    /* clang-format on */
    struct window window = window_new(CREATED, (size_t) ITEMS * ITEM_MAX, false);
    struct type chosen = {"a real of 12 digits", MPI_DATATYPE_NULL, REAL, &f64};

    MPI_Type_create_f90_real(12, MPI_UNDEFINED, &chosen.handle);
    if (pair->sends) {
        MPI_Win_lock(MPI_LOCK_SHARED, pair->to, 0, window.handle);
        for (size_t i = 0; i < COUNT_OF(types); i++) {
            try_type(&window, pair->to, &types[i]);
        }
        try_type(&window, pair->to, &chosen);
        MPI_Win_unlock(pair->to, window.handle);
    }
    window_free(&window);
}
