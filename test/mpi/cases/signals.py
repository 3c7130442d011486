# SPDX-License-Identifier: BSD-3-Clause
"""Signal handlers stay as the program set them."""
