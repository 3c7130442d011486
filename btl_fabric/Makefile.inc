# SPDX-License-Identifier: BSD-3-Clause
# The transport, which knows nothing of Open MPI. Its layers are listed from the bottom up.

LEAVES_FILES = \
    btl_fabric/util/assert.h \
    btl_fabric/util/basics.h \
    btl_fabric/util/fib.c btl_fabric/util/fib.h \
    btl_fabric/util/ip.c btl_fabric/util/ip.h \
    btl_fabric/util/list.h \
    btl_fabric/util/memory.c btl_fabric/util/memory.h \
    btl_fabric/util/mutex.c btl_fabric/util/mutex.h \
    btl_fabric/util/pause.h \
    btl_fabric/util/random.c btl_fabric/util/random.h \
    btl_fabric/util/table.c btl_fabric/util/table.h \
    btl_fabric/util/text.c btl_fabric/util/text.h \
    btl_fabric/util/thread.c btl_fabric/util/thread.h \
    btl_fabric/util/wakeup.c btl_fabric/util/wakeup.h \
    btl_fabric/wire/frame.h \
    btl_fabric/wire/record.c btl_fabric/wire/record.h \
    btl_fabric/wire/win.h \
    btl_fabric/wire/wire.h \
    btl_fabric/settings/settings.c btl_fabric/settings/settings.h \
    btl_fabric/settings/values.c btl_fabric/settings/values.h \
    btl_fabric/common/cause.h \
    btl_fabric/common/client.h \
    btl_fabric/common/contact.c btl_fabric/common/contact.h \
    btl_fabric/common/context.c btl_fabric/common/context.h \
    btl_fabric/common/counters.c btl_fabric/common/counters.h \
    btl_fabric/common/descriptors.c btl_fabric/common/descriptors.h \
    btl_fabric/common/process.h \
    btl_fabric/common/layout.c btl_fabric/common/layout.h \
    btl_fabric/common/log.c btl_fabric/common/log.h \
    btl_fabric/common/op.h \
    btl_fabric/common/status.h

PROVIDER_FILES = \
    btl_fabric/provider/addresses.c btl_fabric/provider/addresses.h \
    btl_fabric/provider/catalog.c btl_fabric/provider/catalog.h \
    btl_fabric/provider/domain.c btl_fabric/provider/domain.h \
    btl_fabric/provider/identity.c btl_fabric/provider/identity.h \
    btl_fabric/provider/locality.c btl_fabric/provider/locality.h \
    btl_fabric/provider/nics.c btl_fabric/provider/nics.h \
    btl_fabric/provider/pool.c btl_fabric/provider/pool.h \
    btl_fabric/provider/post.h \
    btl_fabric/provider/providers.c btl_fabric/provider/providers.h \
    btl_fabric/provider/rail.c btl_fabric/provider/rail.h \
    btl_fabric/provider/reaper.c btl_fabric/provider/reaper.h \
    btl_fabric/provider/registration.c btl_fabric/provider/registration.h \
    btl_fabric/provider/shm_file.c btl_fabric/provider/shm_file.h \
    btl_fabric/provider/signals.c btl_fabric/provider/signals.h \
    btl_fabric/provider/sockets.c btl_fabric/provider/sockets.h \
    btl_fabric/provider/traits.c btl_fabric/provider/traits.h \
    btl_fabric/provider/waiter.c btl_fabric/provider/waiter.h

LINK_FILES = \
    btl_fabric/link/connected.c \
    btl_fabric/link/connectionless.c \
    btl_fabric/link/datagram.c \
    btl_fabric/link/life.c \
    btl_fabric/link/link.h \
    btl_fabric/link/socket.c \
    btl_fabric/link/traffic.c \
    btl_fabric/link/transfer.c

CHANNEL_FILES = \
    btl_fabric/channel/burst.c btl_fabric/channel/burst.h \
    btl_fabric/channel/channel.h \
    btl_fabric/channel/datagram.c btl_fabric/channel/datagram.h \
    btl_fabric/channel/inbox.c btl_fabric/channel/inbox.h \
    btl_fabric/channel/life.c \
    btl_fabric/channel/message.c btl_fabric/channel/message.h \
    btl_fabric/channel/outbox.c btl_fabric/channel/outbox.h \
    btl_fabric/channel/packet.h \
    btl_fabric/channel/resend.c \
    btl_fabric/channel/send.c \
    btl_fabric/channel/state.h \
    btl_fabric/channel/urgent.c

RMA_FILES = \
    btl_fabric/rma/access.c btl_fabric/rma/access.h \
    btl_fabric/rma/arrival.c btl_fabric/rma/arrival.h \
    btl_fabric/rma/lanes.c btl_fabric/rma/lanes.h \
    btl_fabric/rma/push.c btl_fabric/rma/push.h \
    btl_fabric/rma/region.c btl_fabric/rma/region.h \
    btl_fabric/rma/request.c btl_fabric/rma/request.h \
    btl_fabric/rma/rma.h \
    btl_fabric/rma/serve.c \
    btl_fabric/rma/state.h \
    btl_fabric/rma/transfer.c

PEER_FILES = \
    btl_fabric/peer/connections.c btl_fabric/peer/connections.h \
    btl_fabric/peer/connector.c btl_fabric/peer/connector.h \
    btl_fabric/peer/directory.c \
    btl_fabric/peer/exit.c \
    btl_fabric/peer/failover.c btl_fabric/peer/failover.h \
    btl_fabric/peer/handshake.c btl_fabric/peer/handshake.h \
    btl_fabric/peer/history.c \
    btl_fabric/peer/liveness.c btl_fabric/peer/liveness.h \
    btl_fabric/peer/peer.h \
    btl_fabric/peer/report.c btl_fabric/peer/report.h \
    btl_fabric/peer/route.c btl_fabric/peer/route.h \
    btl_fabric/peer/service.c \
    btl_fabric/peer/session.c btl_fabric/peer/session.h \
    btl_fabric/peer/state.h \
    btl_fabric/peer/timers.c

ENGINE_FILES = \
    btl_fabric/engine/client.c \
    btl_fabric/engine/delivery.c btl_fabric/engine/delivery.h \
    btl_fabric/engine/frames.c btl_fabric/engine/frames.h \
    btl_fabric/engine/idle.c btl_fabric/engine/idle.h \
    btl_fabric/engine/poll.c btl_fabric/engine/poll.h \
    btl_fabric/engine/progress.c btl_fabric/engine/progress.h \
    btl_fabric/engine/query.c \
    btl_fabric/engine/state.h \
    btl_fabric/engine/status.c \
    btl_fabric/engine/submit.c \
    btl_fabric/engine/tick_state.h \
    btl_fabric/engine/ticker.c btl_fabric/engine/ticker.h \
    btl_fabric/engine/transport.c \
    btl_fabric/engine/watch.c btl_fabric/engine/watch.h \
    btl_fabric/client.h \
    btl_fabric/transport.h

COLL_FILES = \
    btl_fabric/coll/algorithms.h \
    btl_fabric/coll/allgather.c \
    btl_fabric/coll/allreduce.c \
    btl_fabric/coll/alltoall.c \
    btl_fabric/coll/blocks.c btl_fabric/coll/blocks.h \
    btl_fabric/coll/choice.c btl_fabric/coll/choice.h \
    btl_fabric/coll/coll.h \
    btl_fabric/coll/execute.c \
    btl_fabric/coll/gaps.c btl_fabric/coll/gaps.h \
    btl_fabric/coll/placement.c \
    btl_fabric/coll/plan.h \
    btl_fabric/coll/reduce_scatter.c \
    btl_fabric/coll/rooted.c \
    btl_fabric/coll/schedule.c btl_fabric/coll/schedule.h \
    btl_fabric/coll/tree.c btl_fabric/coll/tree.h

DIAGNOSIS_FILES = \
    btl_fabric/diagnosis/activity.c btl_fabric/diagnosis/activity.h \
    btl_fabric/diagnosis/agent.c btl_fabric/diagnosis/agent.h \
    btl_fabric/diagnosis/agent_config.h \
    btl_fabric/diagnosis/answer.c \
    btl_fabric/diagnosis/format.c btl_fabric/diagnosis/format.h \
    btl_fabric/diagnosis/losses.c btl_fabric/diagnosis/losses.h \
    btl_fabric/diagnosis/profile.c btl_fabric/diagnosis/profile.h \
    btl_fabric/diagnosis/rank_info.h \
    btl_fabric/diagnosis/recorder.c \
    btl_fabric/diagnosis/roster.c \
    btl_fabric/diagnosis/sampler.c btl_fabric/diagnosis/sampler.h \
    btl_fabric/diagnosis/stall.c \
    btl_fabric/diagnosis/state.h \
    btl_fabric/diagnosis/status.h \
    btl_fabric/diagnosis/survey.c btl_fabric/diagnosis/survey.h \
    btl_fabric/diagnosis/symbols.c btl_fabric/diagnosis/symbols.h \
    btl_fabric/diagnosis/threads.c btl_fabric/diagnosis/threads.h \
    btl_fabric/diagnosis/tracker.c btl_fabric/diagnosis/tracker.h \
    btl_fabric/diagnosis/verdict.c btl_fabric/diagnosis/verdict.h \
    btl_fabric/diagnosis/waits.c btl_fabric/diagnosis/waits.h \
    btl_fabric/diagnosis/words.c btl_fabric/diagnosis/words.h

WIN_FILES = \
    btl_fabric/win/access.c \
    btl_fabric/win/active.c btl_fabric/win/active.h \
    btl_fabric/win/change.c btl_fabric/win/change.h \
    btl_fabric/win/client.c btl_fabric/win/client.h \
    btl_fabric/win/life.c \
    btl_fabric/win/lock.c btl_fabric/win/lock.h \
    btl_fabric/win/mailbox.c btl_fabric/win/mailbox.h \
    btl_fabric/win/memory.c btl_fabric/win/memory.h \
    btl_fabric/win/order.c btl_fabric/win/order.h \
    btl_fabric/win/origin.c btl_fabric/win/origin.h \
    btl_fabric/win/partner.c btl_fabric/win/partner.h \
    btl_fabric/win/passive.c btl_fabric/win/passive.h \
    btl_fabric/win/permit.c btl_fabric/win/permit.h \
    btl_fabric/win/reduce.c btl_fabric/win/reduce.h \
    btl_fabric/win/ring.c btl_fabric/win/ring.h \
    btl_fabric/win/segment.c btl_fabric/win/segment.h \
    btl_fabric/win/spans.c btl_fabric/win/spans.h \
    btl_fabric/win/state.h \
    btl_fabric/win/stream.h \
    btl_fabric/win/target.c btl_fabric/win/target.h \
    btl_fabric/win/wait.c btl_fabric/win/wait.h \
    btl_fabric/win/win.h

noinst_LTLIBRARIES += btl_fabric/libtransport.la
btl_fabric_libtransport_la_CPPFLAGS = $(AM_CPPFLAGS) $(LIBFABRIC_CFLAGS) $(HWLOC_CFLAGS)
btl_fabric_libtransport_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
btl_fabric_libtransport_la_LIBADD = $(LIBFABRIC_LIBS) $(HWLOC_LIBS) -lm
btl_fabric_libtransport_la_SOURCES = $(LEAVES_FILES) $(PROVIDER_FILES) \
    $(LINK_FILES) $(CHANNEL_FILES) $(RMA_FILES) $(PEER_FILES) $(ENGINE_FILES) $(WIN_FILES) \
    $(COLL_FILES) $(DIAGNOSIS_FILES)
