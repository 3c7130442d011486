# SPDX-License-Identifier: BSD-3-Clause
"""Transfers that cannot finish, and those that are only slow."""
