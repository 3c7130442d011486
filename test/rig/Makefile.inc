# SPDX-License-Identifier: BSD-3-Clause
# Test hosts, Debian roots and the verbs guest: scripts that run from the source tree.

EXTRA_DIST += test/rig/cluster test/rig/cluster-agent test/rig/debian-root \
    test/rig/verbs-guest test/rig/verbs-guest-init
