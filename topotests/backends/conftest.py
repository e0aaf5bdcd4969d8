# SPDX-License-Identifier: GPL-2.0-or-later
import os
import sys
import uuid
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "shim"))


@pytest.fixture
def rig(backend):
    """A switch for the back end that the module's "backend" fixture names."""
    from backend_rig import Rig

    if os.geteuid() != 0:
        pytest.skip("network namespaces take root")
    made = Rig(f"backend-{uuid.uuid4().hex[:8]}", backend)
    try:
        made.build()
        yield made
    finally:
        made.destroy()
