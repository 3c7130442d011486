# SPDX-License-Identifier: BSD-3-Clause
# Test hosts and their links, Debian roots and the verbs guest. Scripts run from the source tree.

EXTRA_PROGRAMS += test/rig/relay
CLEANFILES += test/rig/relay

EXTRA_DIST += test/rig/cluster test/rig/cluster-agent test/rig/debian-root test/rig/shape \
    test/rig/slurm test/rig/verbs-guest test/rig/verbs-guest-init
