# SPDX-License-Identifier: BSD-3-Clause
"""Shows that each verdict accepts a good run, and rejects that run with any one defect."""

import unittest

import verdicts
from job import Failure

RESIDUALS = "7 tests completed and passed\n0 tests completed and failed\n"
HPCC = RESIDUALS + "Success=1\nMPIRandomAccess_LCG_Errors=0\nMPIRandomAccess_Errors=0\n"
LAMMPS = "Step Atoms Temp\n0 2000 2\n10 2000 1.2345678\nLoop time of 1\n"
UNITTEST = "Ran 9 tests in 0.1s\n\nOK (skipped=2)\n"
RECEIVED = "btl/fabric: rank 0 on h1: network received: 5 messages, 80 bytes\n"
PUT = "btl/fabric: rank 1 on h2: network put: 3 messages, 24 bytes\n"


class Verdicts(unittest.TestCase):
    def expect(self, check, good, *defects):
        self.assertTrue(check(good))
        for old, new in [(good, ""), *defects]:
            with self.subTest(old=old, new=new), self.assertRaises(Failure):
                check(good.replace(old, new))

    def test_residuals(self):
        self.expect(
            verdicts.check_residuals,
            RESIDUALS,
            ("0 tests", "10 tests"),
            ("7 tests", "0 tests"),
            ("0 tests completed and failed", ""),
            ("7 tests", "FAILED\n7 tests"),
        )

    def test_hpcc(self):
        self.expect(
            verdicts.check_hpcc,
            HPCC,
            ("Success=1", "Success=0"),
            ("LCG_Errors=0", "LCG_Errors=1"),
            ("MPIRandomAccess_Errors=0", ""),
            ("0 tests", "1 tests"),
        )

    def test_lammps(self):
        self.expect(
            lambda output: verdicts.check_lammps(output, LAMMPS),
            LAMMPS,
            ("1.2345678", "1.2345679"),
            ("1.2345678", "nan"),
            ("10 2000", "10 1999"),
            ("10 2000 1.2345678\n", ""),
            ("10 2000", "WARNING"),
            ("Loop time", "ERROR"),
        )

    def test_unittest_on_the_second_rank(self):
        self.expect(
            lambda output: verdicts.check_unittest([UNITTEST, output]),
            UNITTEST,
            ("OK (", "FAILED (errors=1, "),
            ("Ran 9", "Ran 8"),
        )

    def test_unittest_that_ran_nothing(self):
        self.expect(lambda output: verdicts.check_unittest([output]), UNITTEST, ("=2", "=9"))

    def test_traffic_on_the_second_rank(self):
        self.expect(
            lambda output: verdicts.check_traffic([RECEIVED, output], ["put"]),
            RECEIVED + PUT,
            ("network received", "shm received"),
            ("network put", "self put"),
            ("network put", "network get"),
            ("3 messages", "0 messages"),
        )


if __name__ == "__main__":
    unittest.main()
