# SPDX-License-Identifier: GPL-2.0-or-later
from contextlib import ExitStack

import pytest

from lab.runner import add_node


@pytest.fixture(scope="module")
def lone_node(tmp_path_factory):
    """Namespaces with nothing but loopback."""
    with ExitStack() as cleanup:
        node = add_node("station", tmp_path_factory.mktemp("logs"), cleanup)
        node.ip("link set dev lo up")
        yield node
