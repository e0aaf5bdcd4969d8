# SPDX-License-Identifier: GPL-2.0-or-later
"""The pytest plugin that ./dev test loads: FRR's own conftest.py, and our fixtures."""

import importlib.util
import os
from pathlib import Path

import pytest

from topotests.harness import uml
from topotests.harness.topology import running

STATE_COMMANDS = ("summary", "neighbors", "groups", "check")


def pytest_addoption(pluginmanager):
    path = Path(os.environ["WEFT_FRR_SRC"], "tests/topotests/conftest.py")
    spec = importlib.util.spec_from_file_location("frr_conftest", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    pluginmanager.register(module, "frr-topotests")


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "needs_link_type(arguments): run under user-mode Linux if the kernel lacks it"
    )


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items[:] = uml.divert(items)


@pytest.fixture(scope="module")
def topology(request):
    """The fabric that the module's describe_fabric() returns, shared by all its tests."""
    with running(request.module.describe_fabric(), request.module) as network:
        yield network


@pytest.fixture
def net(topology):
    """That fabric, converged before the test and with every daemon still there after it."""
    topology.wait_until_converged()
    yield topology
    assert topology.dead_daemons() == []


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """Leaves Weft's view of each switch beside its logs when a test fails."""
    report = (yield).get_result()
    network = getattr(item, "funcargs", {}).get("topology")
    if report.failed and network and report.when != "teardown":
        for name in network.fabric.switches:
            switch = network[name]
            with open(switch.logs / "failures.txt", "a") as file:
                for command in STATE_COMMANDS:
                    output = switch.attempt(*switch.vtysh_argv(f"show fabric {command}")).stdout
                    print(f"== {item.name}: show fabric {command}\n{output}", file=file)
