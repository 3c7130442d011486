# SPDX-License-Identifier: BSD-3-Clause
# Unit tests of the transport. None needs Open MPI.

UNIT_TESTS = test/unit/test_locality test/unit/test_waiter

if HAVE_CMOCKA
check_PROGRAMS += $(UNIT_TESTS)
TESTS += $(UNIT_TESTS)
endif

UNIT_FLAGS = $(AM_CFLAGS) $(LIBFABRIC_CFLAGS) $(HWLOC_CFLAGS) $(CMOCKA_CFLAGS)
UNIT_LIBS = btl_fabric/libtransport.la $(CMOCKA_LIBS)

test_unit_test_locality_SOURCES = test/unit/test_locality.c
test_unit_test_locality_CFLAGS = $(UNIT_FLAGS)
test_unit_test_locality_LDADD = $(UNIT_LIBS)

test_unit_test_waiter_SOURCES = test/unit/test_waiter.c test/unit/libfabric_suppressions.h
test_unit_test_waiter_CFLAGS = $(UNIT_FLAGS)
test_unit_test_waiter_LDADD = $(UNIT_LIBS)
