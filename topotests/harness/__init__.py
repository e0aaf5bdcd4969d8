# SPDX-License-Identifier: GPL-2.0-or-later
"""What joins the lab's fabrics and probe to FRR's topotest harness."""

import pytest

pytest.register_assert_rewrite("topotests.harness.expect", "topotests.harness.exabgp")
