/* SPDX-License-Identifier: BSD-3-Clause */
/* Maps MPI's predefined datatypes to enum fab_element, as the target knows nothing of MPI. */
#include "mca/osc/datatype.h"

#include <limits.h>

#include "btl_fabric/util/basics.h"
#include "btl_fabric/util/list.h"
#include "mca/abi/mpi.h"

/*
 * A family and a size determine the element. The sizes of Fortran's types depend on the compiler.
 */
enum family {
    SIGNED,
    UNSIGNED,
    REAL,
    COMPLEX,
    QUAD,
    INTEGER_PAIR,
    REAL_AND_INT,
    REAL_PAIR,
};

/* clang-format off */
static const struct {
    enum family family;
    unsigned size;
    enum fab_element element;
} members[] = {
    {SIGNED, 1, FAB_INT8}, {SIGNED, 2, FAB_INT16}, {SIGNED, 4, FAB_INT32}, {SIGNED, 8, FAB_INT64},
    {SIGNED, 16, FAB_INT128},
    {UNSIGNED, 1, FAB_UINT8}, {UNSIGNED, 2, FAB_UINT16}, {UNSIGNED, 4, FAB_UINT32},
    {UNSIGNED, 8, FAB_UINT64},
    {REAL, 4, FAB_FLOAT}, {REAL, 8, FAB_DOUBLE}, {REAL, sizeof(long double), FAB_LONG_DOUBLE},
    {COMPLEX, 8, FAB_FLOAT_COMPLEX}, {COMPLEX, 16, FAB_DOUBLE_COMPLEX},
    {COMPLEX, 2 * sizeof(long double), FAB_LONG_DOUBLE_COMPLEX},
    {QUAD, 16, FAB_QUAD}, {QUAD, 32, FAB_QUAD_COMPLEX},
    {INTEGER_PAIR, 6, FAB_INT16_AND_INT32}, {INTEGER_PAIR, 8, FAB_INT32_AND_INT32},
    {INTEGER_PAIR, 12, FAB_INT64_AND_INT32}, {INTEGER_PAIR, 16, FAB_INT64_AND_INT64},
    {REAL_AND_INT, 8, FAB_FLOAT_AND_INT32}, {REAL_AND_INT, 12, FAB_DOUBLE_AND_INT32},
    {REAL_AND_INT, sizeof(long double) + 4, FAB_LONG_DOUBLE_AND_INT32},
    {REAL_PAIR, 8, FAB_FLOAT_AND_FLOAT}, {REAL_PAIR, 16, FAB_DOUBLE_AND_DOUBLE},
};

/* The predefined datatypes, by the names of their symbols, with the commonest first. */
static const struct {
    const char *name;
    enum family family;
} names[] = {
    {"double", REAL}, {"long", SIGNED}, {"int", SIGNED}, {"int64_t", SIGNED},
    {"uint64_t", UNSIGNED}, {"long_long_int", SIGNED}, {"float", REAL}, {"dblprec", REAL},
    {"integer", SIGNED}, {"unsigned_long", UNSIGNED}, {"unsigned", UNSIGNED},
    {"char", CHAR_MIN < 0 ? SIGNED : UNSIGNED}, {"byte", UNSIGNED}, {"signed_char", SIGNED},
    {"unsigned_char", UNSIGNED}, {"character", UNSIGNED}, {"wchar", SIGNED}, {"short", SIGNED},
    {"unsigned_short", UNSIGNED}, {"unsigned_long_long", UNSIGNED}, {"int8_t", SIGNED},
    {"int16_t", SIGNED}, {"int32_t", SIGNED}, {"uint8_t", UNSIGNED}, {"uint16_t", UNSIGNED},
    {"uint32_t", UNSIGNED}, {"aint", SIGNED}, {"offset", SIGNED}, {"count", SIGNED},
    {"integer1", SIGNED}, {"integer2", SIGNED}, {"integer4", SIGNED}, {"integer8", SIGNED},
    {"integer16", SIGNED}, {"c_bool", UNSIGNED}, {"cxx_bool", UNSIGNED}, {"logical", UNSIGNED},
    {"logical1", UNSIGNED}, {"logical2", UNSIGNED}, {"logical4", UNSIGNED}, {"logical8", UNSIGNED},
    {"long_double", REAL}, {"real", REAL}, {"real4", REAL}, {"real8", REAL}, {"real16", QUAD},
    {"c_float_complex", COMPLEX}, {"c_complex", COMPLEX}, {"c_double_complex", COMPLEX},
    {"c_long_double_complex", COMPLEX}, {"cxx_cplex", COMPLEX}, {"cxx_dblcplex", COMPLEX},
    {"cxx_ldblcplex", COMPLEX}, {"cplex", COMPLEX}, {"dblcplex", COMPLEX}, {"ldblcplex", COMPLEX},
    {"complex8", COMPLEX}, {"complex16", COMPLEX}, {"complex32", QUAD},
    {"2int", INTEGER_PAIR}, {"2integer", INTEGER_PAIR}, {"short_int", INTEGER_PAIR},
    {"long_int", INTEGER_PAIR}, {"float_int", REAL_AND_INT}, {"double_int", REAL_AND_INT},
    {"longdbl_int", REAL_AND_INT}, {"2real", REAL_PAIR}, {"2dblprec", REAL_PAIR},
};
/* clang-format on */

static struct {
    const struct abi_mpi_datatype *type; /* NULL if this Open MPI lacks the type */
    enum fab_element element;
} known[FAB_COUNT(names)];

static enum fab_element member_of(enum family family, size_t size)
{
    for (size_t i = 0; i < FAB_COUNT(members); i++) {
        if (members[i].family == family && members[i].size == size) {
            return members[i].element;
        }
    }
    return FAB_ELEMENT_COUNT;
}

static void find_types(void)
{
    for (size_t i = 0; i < FAB_COUNT(names); i++) {
        known[i].type = abi_predefined_type(names[i].name);
        if (known[i].type != NULL) {
            known[i].element =
                member_of(names[i].family, mca_btl_fabric_opal_datatype(known[i].type)->size);
        }
    }
}

void mca_osc_fabric_find_types(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    (void) pthread_once(&once, find_types);
}

enum fab_element mca_osc_fabric_element_of(const struct abi_mpi_datatype *type)
{
    const struct abi_datatype *shape = mca_btl_fabric_opal_datatype(type);

    for (size_t i = 0; i < FAB_COUNT(known); i++) {
        if (known[i].type == type) {
            return known[i].element;
        }
    }
    /* MPI_Type_create_f90_real and its like return copies of predefined types: match by shape. */
    for (size_t i = 0; i < FAB_COUNT(known); i++) {
        const struct abi_datatype *other = mca_btl_fabric_opal_datatype(known[i].type);

        if (other != NULL && other->basics == shape->basics && other->size == shape->size) {
            return known[i].element;
        }
    }
    return FAB_ELEMENT_COUNT;
}
