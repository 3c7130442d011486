# SPDX-License-Identifier: BSD-3-Clause
"""Many ranks on many hosts."""

from runner.registry import on, scenarios

# A ring opens two links a rank; then all the others are opened at once.
scenarios("ring_then_all_to_all", "lazy_ring all_to_all", seconds=300, full=on("mixed", "64on8"))
