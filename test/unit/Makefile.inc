# SPDX-License-Identifier: BSD-3-Clause
# Unit tests of the transport, in a folder for each layer. None needs Open MPI.

UNIT_TESTS = \
    test/unit/util/test_util test/unit/wire/test_wire test/unit/settings/test_settings \
    test/unit/diagnosis/test_diagnosis \
    test/unit/provider/test_catalog test/unit/provider/test_locality \
    test/unit/provider/test_waiter \
    test/unit/link/test_links \
    test/unit/channel/test_stream \
    test/unit/rma/test_access \
    test/unit/peer/test_routes test/unit/peer/test_sessions \
    test/unit/engine/test_bursts test/unit/engine/test_datagrams test/unit/engine/test_pushes \
    test/unit/engine/test_faults test/unit/engine/test_flow test/unit/engine/test_guards \
    test/unit/engine/test_schedules test/unit/engine/test_transfers \
    test/unit/engine/test_buffers test/unit/engine/test_scale \
    test/unit/win/test_parts test/unit/win/test_windows \
    test/unit/coll/test_collectives
EXTRA_DIST += test/unit/channel/channels.h test/unit/dice.h test/unit/libfabric_suppressions.h \
    test/unit/unit.h test/unit/diagnosis/version-1.report test/unit/diagnosis/version-1.txt

if HAVE_CMOCKA
check_PROGRAMS += $(UNIT_TESTS)
TESTS += $(UNIT_TESTS)
endif

UNIT_FLAGS = $(AM_CFLAGS) $(LIBFABRIC_CFLAGS) $(HWLOC_CFLAGS) $(CMOCKA_CFLAGS) -DFAB_ASSERTIONS

# Each layer, with its assertions. A test links its own layer and those beneath, and no other.
check_LTLIBRARIES += test/unit/libleaves.la test/unit/libprovider.la test/unit/liblink.la \
    test/unit/libchannel.la test/unit/librma.la test/unit/libpeer.la test/unit/libengine.la \
    test/unit/libwin.la

test_unit_libleaves_la_SOURCES = $(LEAVES_FILES)
test_unit_libleaves_la_CFLAGS = $(UNIT_FLAGS)
UP_TO_LEAVES = test/unit/libleaves.la $(LIBFABRIC_LIBS) $(HWLOC_LIBS) $(CMOCKA_LIBS) -lm

test_unit_libprovider_la_SOURCES = $(PROVIDER_FILES)
test_unit_libprovider_la_CFLAGS = $(UNIT_FLAGS)
UP_TO_PROVIDER = test/unit/libprovider.la $(UP_TO_LEAVES)

test_unit_liblink_la_SOURCES = $(LINK_FILES)
test_unit_liblink_la_CFLAGS = $(UNIT_FLAGS)
UP_TO_LINK = test/unit/liblink.la $(UP_TO_PROVIDER)

test_unit_libchannel_la_SOURCES = $(CHANNEL_FILES)
test_unit_libchannel_la_CFLAGS = $(UNIT_FLAGS)
UP_TO_CHANNEL = test/unit/libchannel.la $(UP_TO_LINK)

test_unit_librma_la_SOURCES = $(RMA_FILES)
test_unit_librma_la_CFLAGS = $(UNIT_FLAGS)
UP_TO_RMA = test/unit/librma.la $(UP_TO_CHANNEL)

test_unit_libpeer_la_SOURCES = $(PEER_FILES)
test_unit_libpeer_la_CFLAGS = $(UNIT_FLAGS)
UP_TO_PEER = test/unit/libpeer.la $(UP_TO_RMA)

test_unit_libengine_la_SOURCES = $(ENGINE_FILES)
test_unit_libengine_la_CFLAGS = $(UNIT_FLAGS)
UP_TO_ENGINE = test/unit/libengine.la $(UP_TO_PEER)

test_unit_libwin_la_SOURCES = $(WIN_FILES)
test_unit_libwin_la_CFLAGS = $(UNIT_FLAGS)
UP_TO_WIN = test/unit/libwin.la $(UP_TO_ENGINE)

# A simulated libfabric and operating system; see sim/network.h and sim/system.h.
SIM_NETWORK_FILES = \
    test/unit/sim/channel.c test/unit/sim/domain.c test/unit/sim/endpoint.c test/unit/sim/info.c \
    test/unit/sim/network.h test/unit/sim/objects.h test/unit/sim/pair.c test/unit/sim/pair.h \
    test/unit/sim/posts.c test/unit/sim/providers.h test/unit/sim/queues.c \
    test/unit/sim/system.c test/unit/sim/system.h test/unit/sim/wrap.h
NETWORK_WRAPS = \
    -Wl,--wrap=malloc,--wrap=calloc,--wrap=reallocarray,--wrap=free,--wrap=mmap,--wrap=munmap \
    -Wl,--wrap=clock_gettime,--wrap=getrandom,--wrap=statvfs,--wrap=syscall \
    -Wl,--wrap=getifaddrs,--wrap=freeifaddrs,--wrap=socket \
    -Wl,--wrap=fab_find_socket,--wrap=fab_read_socket \
    -Wl,--wrap=opendir,--wrap=fab_shm_file_reserve,--wrap=fab_shm_file_remove_stale \
    -Wl,--wrap=fi_getinfo,--wrap=fi_dupinfo,--wrap=fi_freeinfo,--wrap=fi_fabric \
    -Wl,--wrap=fi_version,--wrap=fi_strerror \
    -Wl,--wrap=fab_log,--wrap=fab_locality_order,--wrap=fab_shm_identity,--wrap=fab_network_identity

# Whole ranks on top of that; see sim/world.h.
SIM_WORLD_FILES = \
    test/unit/sim/cases.h test/unit/sim/forge.c test/unit/sim/forge.h \
    test/unit/sim/threads.c test/unit/sim/threads.h \
    test/unit/sim/windows.c test/unit/sim/windows.h \
    test/unit/sim/workload.c test/unit/sim/workload.h test/unit/sim/world.c test/unit/sim/world.h
SIM_FILES = $(SIM_NETWORK_FILES) $(SIM_WORLD_FILES)
SIM_WRAPS = $(NETWORK_WRAPS) -Wl,--wrap=pthread_create,--wrap=pthread_join,--wrap=prctl \
    -Wl,--wrap=get_nprocs,--wrap=fab_waiter_open,--wrap=fab_waiter_wait,--wrap=fab_waiter_wake

check_LTLIBRARIES += test/unit/sim/libnetwork.la test/unit/sim/libworld.la
test_unit_sim_libnetwork_la_SOURCES = $(SIM_NETWORK_FILES)
test_unit_sim_libnetwork_la_CFLAGS = $(UNIT_FLAGS)
test_unit_sim_libworld_la_SOURCES = $(SIM_WORLD_FILES)
test_unit_sim_libworld_la_CFLAGS = $(UNIT_FLAGS)
SIM_LIBS = test/unit/sim/libworld.la test/unit/sim/libnetwork.la $(UP_TO_WIN)

test_unit_util_test_util_CFLAGS = $(UNIT_FLAGS)
test_unit_util_test_util_LDADD = $(UP_TO_LEAVES)

test_unit_wire_test_wire_CFLAGS = $(UNIT_FLAGS)
test_unit_wire_test_wire_LDADD = $(UP_TO_LEAVES)

test_unit_settings_test_settings_CFLAGS = $(UNIT_FLAGS)
test_unit_settings_test_settings_LDADD = $(UP_TO_LEAVES)

test_unit_diagnosis_test_diagnosis_SOURCES = test/unit/diagnosis/test_diagnosis.c $(DIAGNOSIS_FILES)
test_unit_diagnosis_test_diagnosis_CFLAGS = $(UNIT_FLAGS)
test_unit_diagnosis_test_diagnosis_LDADD = $(UP_TO_LEAVES) -ldl

test_unit_provider_test_catalog_CFLAGS = $(UNIT_FLAGS)
test_unit_provider_test_catalog_LDADD = $(UP_TO_PROVIDER)
test_unit_provider_test_catalog_LDFLAGS = -Wl,--wrap=fi_getinfo,--wrap=fi_version,--wrap=glob \
    -Wl,--wrap=fab_locality_order

test_unit_provider_test_locality_CFLAGS = $(UNIT_FLAGS)
test_unit_provider_test_locality_LDADD = $(UP_TO_PROVIDER)

test_unit_provider_test_waiter_CFLAGS = $(UNIT_FLAGS)
test_unit_provider_test_waiter_LDADD = $(UP_TO_PROVIDER)

test_unit_link_test_links_CFLAGS = $(UNIT_FLAGS)
test_unit_link_test_links_LDADD = test/unit/sim/libnetwork.la $(UP_TO_LINK)
test_unit_link_test_links_LDFLAGS = $(NETWORK_WRAPS)

test_unit_channel_test_stream_CFLAGS = $(UNIT_FLAGS)
test_unit_channel_test_stream_LDADD = test/unit/sim/libnetwork.la $(UP_TO_CHANNEL)
test_unit_channel_test_stream_LDFLAGS = $(NETWORK_WRAPS)

test_unit_rma_test_access_CFLAGS = $(UNIT_FLAGS)
test_unit_rma_test_access_LDADD = test/unit/sim/libnetwork.la $(UP_TO_RMA)
test_unit_rma_test_access_LDFLAGS = $(NETWORK_WRAPS)

test_unit_peer_test_sessions_CFLAGS = $(UNIT_FLAGS)
test_unit_peer_test_sessions_LDADD = test/unit/sim/libnetwork.la $(UP_TO_PEER)
test_unit_peer_test_sessions_LDFLAGS = $(NETWORK_WRAPS)

test_unit_peer_test_routes_CFLAGS = $(UNIT_FLAGS)
test_unit_peer_test_routes_LDADD = $(UP_TO_PEER)
test_unit_peer_test_routes_LDFLAGS = -Wl,--wrap=fab_ip_source_for,--wrap=fab_fib_leaves_by

test_unit_engine_test_bursts_CFLAGS = $(UNIT_FLAGS)
test_unit_engine_test_bursts_LDADD = $(SIM_LIBS)
test_unit_engine_test_bursts_LDFLAGS = $(SIM_WRAPS)

test_unit_engine_test_datagrams_CFLAGS = $(UNIT_FLAGS)
test_unit_engine_test_datagrams_LDADD = $(SIM_LIBS)
test_unit_engine_test_datagrams_LDFLAGS = $(SIM_WRAPS)

test_unit_engine_test_pushes_CFLAGS = $(UNIT_FLAGS)
test_unit_engine_test_pushes_LDADD = $(SIM_LIBS)
test_unit_engine_test_pushes_LDFLAGS = $(SIM_WRAPS)

test_unit_engine_test_faults_CFLAGS = $(UNIT_FLAGS)
test_unit_engine_test_faults_LDADD = $(SIM_LIBS)
test_unit_engine_test_faults_LDFLAGS = $(SIM_WRAPS)

test_unit_engine_test_flow_CFLAGS = $(UNIT_FLAGS)
test_unit_engine_test_flow_LDADD = $(SIM_LIBS)
test_unit_engine_test_flow_LDFLAGS = $(SIM_WRAPS)

test_unit_engine_test_guards_CFLAGS = $(UNIT_FLAGS)
test_unit_engine_test_guards_LDADD = $(SIM_LIBS)
test_unit_engine_test_guards_LDFLAGS = $(SIM_WRAPS)

test_unit_engine_test_schedules_CFLAGS = $(UNIT_FLAGS)
test_unit_engine_test_schedules_LDADD = $(SIM_LIBS)
test_unit_engine_test_schedules_LDFLAGS = $(SIM_WRAPS)

test_unit_engine_test_transfers_CFLAGS = $(UNIT_FLAGS)
test_unit_engine_test_transfers_LDADD = $(SIM_LIBS)
test_unit_engine_test_transfers_LDFLAGS = $(SIM_WRAPS)

test_unit_engine_test_buffers_CFLAGS = $(UNIT_FLAGS)
test_unit_engine_test_buffers_LDADD = $(SIM_LIBS)
test_unit_engine_test_buffers_LDFLAGS = $(SIM_WRAPS)

test_unit_engine_test_scale_CFLAGS = $(UNIT_FLAGS)
test_unit_engine_test_scale_LDADD = $(SIM_LIBS)
test_unit_engine_test_scale_LDFLAGS = $(SIM_WRAPS)

test_unit_win_test_windows_CFLAGS = $(UNIT_FLAGS)
test_unit_win_test_windows_LDADD = $(SIM_LIBS)
test_unit_win_test_windows_LDFLAGS = $(SIM_WRAPS)

test_unit_win_test_parts_CFLAGS = $(UNIT_FLAGS)
test_unit_win_test_parts_LDADD = $(UP_TO_WIN)

# The collectives need nothing of the transport.
test_unit_coll_test_collectives_SOURCES = $(COLL_FILES) test/unit/coll/test_collectives.c \
    test/unit/coll/cluster.c test/unit/coll/cluster.h test/unit/coll/model.c test/unit/coll/model.h
test_unit_coll_test_collectives_CFLAGS = $(UNIT_FLAGS)
test_unit_coll_test_collectives_LDADD = $(UP_TO_LEAVES)
test_unit_coll_test_collectives_LDFLAGS = \
    -Wl,--wrap=malloc,--wrap=calloc,--wrap=reallocarray,--wrap=free
