# SPDX-License-Identifier: BSD-3-Clause
"""Runs mpi4py's runtests.py, the first argument, skipping the tests that need a single host.

Before mpi4py 4.0, runtests.py has no option that leaves out less than a whole module.
"""

import runpy
import sys
import unittest
from collections.abc import Sequence
from pathlib import Path
from unittest import mock

# This asks for shared memory among all ranks, which no transport can give across hosts.
SINGLE_HOST_CLASSES = {"TestWinAllocateSharedWorld"}

list_tests = unittest.TestLoader.getTestCaseNames


def mark_and_list_tests(
    loader: unittest.TestLoader, tests: type[unittest.TestCase]
) -> Sequence[str]:
    if tests.__name__ in SINGLE_HOST_CLASSES:
        unittest.skip("needs a single host")(tests)
    return list_tests(loader, tests)


if __name__ == "__main__":
    del sys.argv[0]
    sys.path[0] = str(Path(sys.argv[0]).parent)
    with mock.patch.object(unittest.TestLoader, "getTestCaseNames", mark_and_list_tests):
        runpy.run_path(sys.argv[0], run_name="__main__")
