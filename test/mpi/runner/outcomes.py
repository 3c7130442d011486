# SPDX-License-Identifier: BSD-3-Clause
"""The two ways in which a test does not pass."""


class Failure(Exception):
    """The test ran, and something is wrong."""


class Skip(Exception):
    """The test cannot run on this machine."""


def expect(condition, complaint):
    if not condition:
        raise Failure(complaint)
