# SPDX-License-Identifier: BSD-3-Clause
"""What run.py and the cases share: transports, jobs, and the judging of their output."""
