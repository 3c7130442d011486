/* SPDX-License-Identifier: BSD-3-Clause */
/* The reasons to give up on a peer. peer/report.c has the message for each. */
#ifndef FAB_CAUSE_H
#define FAB_CAUSE_H

enum fab_cause {
    FAB_CAUSE_NONE,
    FAB_CAUSE_UNANSWERED,
    FAB_CAUSE_SILENT,
    FAB_CAUSE_STALLED,
    FAB_CAUSE_REFUSED,
    FAB_CAUSE_BAD_LOCAL_BUFFER,
    FAB_CAUSE_BAD_REMOTE_BUFFER,
    FAB_CAUSE_PACKETS_LOST,
    FAB_CAUSE_PROVIDER,
    FAB_CAUSE_GIVEN_UP,
    FAB_CAUSE_VERSION,
    FAB_CAUSE_MALFORMED,
    FAB_CAUSE_BAD_ACCESS,
    FAB_CAUSE_MEMORY,
    FAB_CAUSE_COUNT,
};

#endif
