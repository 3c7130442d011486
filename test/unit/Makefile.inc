# SPDX-License-Identifier: BSD-3-Clause
# Unit tests of the transport. None needs Open MPI.

UNIT_TESTS = test/unit/test_catalog test/unit/test_locality test/unit/test_routes \
    test/unit/test_settings test/unit/test_util test/unit/test_waiter test/unit/test_wire
EXTRA_DIST += test/unit/dice.h test/unit/unit.h

if HAVE_CMOCKA
check_PROGRAMS += $(UNIT_TESTS)
TESTS += $(UNIT_TESTS)
endif

UNIT_FLAGS = $(AM_CFLAGS) $(LIBFABRIC_CFLAGS) $(HWLOC_CFLAGS) $(CMOCKA_CFLAGS)
UNIT_LIBS = btl_fabric/libtransport.la $(CMOCKA_LIBS)

test_unit_test_catalog_CFLAGS = $(UNIT_FLAGS)
test_unit_test_catalog_LDADD = $(UNIT_LIBS)
test_unit_test_catalog_LDFLAGS = -Wl,--wrap=fi_getinfo,--wrap=fi_version,--wrap=glob \
    -Wl,--wrap=fab_locality_order

test_unit_test_locality_SOURCES = test/unit/test_locality.c
test_unit_test_locality_CFLAGS = $(UNIT_FLAGS)
test_unit_test_locality_LDADD = $(UNIT_LIBS)

test_unit_test_waiter_SOURCES = test/unit/test_waiter.c test/unit/libfabric_suppressions.h
test_unit_test_waiter_CFLAGS = $(UNIT_FLAGS)
test_unit_test_waiter_LDADD = $(UNIT_LIBS)

test_unit_test_routes_CFLAGS = $(UNIT_FLAGS)
test_unit_test_routes_LDADD = $(UNIT_LIBS)
test_unit_test_routes_LDFLAGS = -Wl,--wrap=fab_ip_source_for,--wrap=fab_fib_leaves_by

test_unit_test_settings_CFLAGS = $(UNIT_FLAGS)
test_unit_test_settings_LDADD = $(UNIT_LIBS)

test_unit_test_util_CFLAGS = $(UNIT_FLAGS)
test_unit_test_util_LDADD = $(UNIT_LIBS)

test_unit_test_wire_CFLAGS = $(UNIT_FLAGS)
test_unit_test_wire_LDADD = $(UNIT_LIBS)

# These run the transport over a simulated libfabric and operating system; see sim/world.h.
UNIT_TESTS += test/unit/test_faults test/unit/test_flow test/unit/test_guards \
    test/unit/test_schedules test/unit/test_transfers

SIM_FILES = \
    test/unit/sim/channel.c test/unit/sim/domain.c test/unit/sim/endpoint.c test/unit/sim/info.c \
    test/unit/sim/network.h test/unit/sim/objects.h test/unit/sim/posts.c test/unit/sim/queues.c \
    test/unit/sim/system.c test/unit/sim/system.h test/unit/sim/threads.c test/unit/sim/threads.h \
    test/unit/sim/workload.c test/unit/sim/workload.h test/unit/sim/world.c test/unit/sim/world.h \
    test/unit/sim/cases.h test/unit/sim/forge.c test/unit/sim/forge.h test/unit/sim/wrap.h
SIM_WRAPS = \
    -Wl,--wrap=malloc,--wrap=calloc,--wrap=reallocarray,--wrap=free,--wrap=mmap,--wrap=munmap \
    -Wl,--wrap=clock_gettime,--wrap=nanosleep,--wrap=getrandom,--wrap=statvfs \
    -Wl,--wrap=pthread_create,--wrap=pthread_join,--wrap=sem_clockwait,--wrap=prctl,--wrap=syscall \
    -Wl,--wrap=getifaddrs,--wrap=freeifaddrs,--wrap=socket \
    -Wl,--wrap=opendir,--wrap=fab_shm_file_reserve,--wrap=fab_shm_file_remove_stale \
    -Wl,--wrap=fi_getinfo,--wrap=fi_dupinfo,--wrap=fi_freeinfo,--wrap=fi_fabric \
    -Wl,--wrap=fi_version,--wrap=fi_strerror \
    -Wl,--wrap=fab_log,--wrap=fab_locality_order,--wrap=fab_shm_identity,--wrap=fab_network_identity
SIM_LIBS = test/unit/sim/libsim.la $(UNIT_LIBS)

check_LTLIBRARIES += test/unit/sim/libsim.la
test_unit_sim_libsim_la_SOURCES = $(SIM_FILES)
test_unit_sim_libsim_la_CFLAGS = $(UNIT_FLAGS)

test_unit_test_faults_CFLAGS = $(UNIT_FLAGS)
test_unit_test_faults_LDFLAGS = $(SIM_WRAPS)
test_unit_test_faults_LDADD = $(SIM_LIBS)

test_unit_test_flow_CFLAGS = $(UNIT_FLAGS)
test_unit_test_flow_LDFLAGS = $(SIM_WRAPS)
test_unit_test_flow_LDADD = $(SIM_LIBS)

test_unit_test_guards_CFLAGS = $(UNIT_FLAGS)
test_unit_test_guards_LDFLAGS = $(SIM_WRAPS)
test_unit_test_guards_LDADD = $(SIM_LIBS)

test_unit_test_schedules_CFLAGS = $(UNIT_FLAGS)
test_unit_test_schedules_LDFLAGS = $(SIM_WRAPS)
test_unit_test_schedules_LDADD = $(SIM_LIBS)

test_unit_test_transfers_CFLAGS = $(UNIT_FLAGS)
test_unit_test_transfers_LDFLAGS = $(SIM_WRAPS)
test_unit_test_transfers_LDADD = $(SIM_LIBS)
