# SPDX-License-Identifier: BSD-3-Clause
# The transport, which knows nothing of Open MPI.

noinst_LTLIBRARIES += btl_fabric/libtransport.la
btl_fabric_libtransport_la_CPPFLAGS = $(AM_CPPFLAGS) $(LIBFABRIC_CFLAGS) $(HWLOC_CFLAGS)
btl_fabric_libtransport_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
btl_fabric_libtransport_la_LIBADD = $(LIBFABRIC_LIBS) $(HWLOC_LIBS)
btl_fabric_libtransport_la_SOURCES = \
    btl_fabric/channel/inbox.c btl_fabric/channel/inbox.h \
    btl_fabric/channel/outbox.c btl_fabric/channel/outbox.h \
    btl_fabric/channel/pack.c btl_fabric/channel/pack.h \
    btl_fabric/channel/send.c btl_fabric/channel/send.h \
    btl_fabric/common/counters.c btl_fabric/common/counters.h \
    btl_fabric/common/log.c btl_fabric/common/log.h \
    btl_fabric/engine/completions.c btl_fabric/engine/completions.h \
    btl_fabric/engine/delivery.c btl_fabric/engine/delivery.h \
    btl_fabric/engine/idle.c btl_fabric/engine/idle.h \
    btl_fabric/engine/progress.c btl_fabric/engine/progress.h \
    btl_fabric/engine/state.h \
    btl_fabric/engine/submit.c \
    btl_fabric/engine/ticker.c btl_fabric/engine/ticker.h \
    btl_fabric/engine/transport.c \
    btl_fabric/link/connected.c btl_fabric/link/connected.h \
    btl_fabric/link/connectionless.c btl_fabric/link/connectionless.h \
    btl_fabric/link/link.c btl_fabric/link/link.h \
    btl_fabric/peer/connector.c btl_fabric/peer/connector.h \
    btl_fabric/peer/directory.c btl_fabric/peer/directory.h \
    btl_fabric/peer/failure.c btl_fabric/peer/failure.h \
    btl_fabric/peer/handshake.c btl_fabric/peer/handshake.h \
    btl_fabric/peer/keepalive.c btl_fabric/peer/keepalive.h \
    btl_fabric/peer/peer.c btl_fabric/peer/peer.h \
    btl_fabric/peer/route.c btl_fabric/peer/route.h \
    btl_fabric/provider/addresses.c btl_fabric/provider/addresses.h \
    btl_fabric/provider/catalog.c btl_fabric/provider/catalog.h \
    btl_fabric/provider/domain.c btl_fabric/provider/domain.h \
    btl_fabric/provider/identity.c btl_fabric/provider/identity.h \
    btl_fabric/provider/locality.c btl_fabric/provider/locality.h \
    btl_fabric/provider/nics.c btl_fabric/provider/nics.h \
    btl_fabric/provider/pool.c btl_fabric/provider/pool.h \
    btl_fabric/provider/post.h \
    btl_fabric/provider/rail.c btl_fabric/provider/rail.h \
    btl_fabric/provider/reaper.c btl_fabric/provider/reaper.h \
    btl_fabric/provider/setup.c btl_fabric/provider/setup.h \
    btl_fabric/provider/shm_file.c btl_fabric/provider/shm_file.h \
    btl_fabric/provider/signals.c btl_fabric/provider/signals.h \
    btl_fabric/provider/sockets.c btl_fabric/provider/sockets.h \
    btl_fabric/provider/traits.c btl_fabric/provider/traits.h \
    btl_fabric/provider/waiter.c btl_fabric/provider/waiter.h \
    btl_fabric/rma/depth.c btl_fabric/rma/depth.h \
    btl_fabric/rma/lanes.c btl_fabric/rma/lanes.h \
    btl_fabric/rma/region.c btl_fabric/rma/region.h \
    btl_fabric/rma/serve.c btl_fabric/rma/serve.h \
    btl_fabric/rma/transfer.c btl_fabric/rma/transfer.h \
    btl_fabric/settings/settings.c btl_fabric/settings/settings.h \
    btl_fabric/settings/values.c btl_fabric/settings/values.h \
    btl_fabric/transport.h \
    btl_fabric/util/basics.h \
    btl_fabric/util/fib.c btl_fabric/util/fib.h \
    btl_fabric/util/ip.c btl_fabric/util/ip.h \
    btl_fabric/util/list.h \
    btl_fabric/util/memory.c btl_fabric/util/memory.h \
    btl_fabric/util/mutex.c btl_fabric/util/mutex.h \
    btl_fabric/util/random.c btl_fabric/util/random.h \
    btl_fabric/util/table.c btl_fabric/util/table.h \
    btl_fabric/util/text.c btl_fabric/util/text.h \
    btl_fabric/wire/frame.c btl_fabric/wire/frame.h \
    btl_fabric/wire/record.c btl_fabric/wire/record.h \
    btl_fabric/wire/wire.h
