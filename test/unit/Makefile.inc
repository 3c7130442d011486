# SPDX-License-Identifier: BSD-3-Clause
# Unit tests of the transport. None needs Open MPI.

UNIT_TESTS = test/unit/test_locality test/unit/test_routes test/unit/test_settings \
    test/unit/test_util test/unit/test_waiter test/unit/test_wire
EXTRA_DIST += test/unit/dice.h test/unit/unit.h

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

test_unit_test_routes_CFLAGS = $(UNIT_FLAGS)
test_unit_test_routes_LDADD = $(UNIT_LIBS)
test_unit_test_routes_LDFLAGS = -Wl,--wrap=fab_ip_source_for

test_unit_test_settings_CFLAGS = $(UNIT_FLAGS)
test_unit_test_settings_LDADD = $(UNIT_LIBS)

test_unit_test_util_CFLAGS = $(UNIT_FLAGS)
test_unit_test_util_LDADD = $(UNIT_LIBS)

test_unit_test_wire_CFLAGS = $(UNIT_FLAGS)
test_unit_test_wire_LDADD = $(UNIT_LIBS)
