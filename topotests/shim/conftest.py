# SPDX-License-Identifier: GPL-2.0-or-later
import os
import uuid

import pytest

from shim_switch import Switch


@pytest.fixture
def switch():
    if os.geteuid() != 0:
        pytest.skip("network namespaces and eBPF take root")
    made = Switch(f"shim-{uuid.uuid4().hex[:8]}")
    try:
        made.build()
        yield made
    finally:
        made.destroy()
