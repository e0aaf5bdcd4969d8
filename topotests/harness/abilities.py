# SPDX-License-Identifier: GPL-2.0-or-later
"""What each back end cannot do. A test that needs it is skipped with the reason."""

import os

import pytest

from lab.node import BACKEND

NOT_IN_SOFTWARE = {
    "qp_hash": "its hash does not cover the queue pair",
    "byte_counters": "it counts no bytes for a group's members",
    "ipv6_trace": "it cannot say which member an IPv6 flow takes",
    "own_pipeline": "the kernel forwards every packet",
    "spray": "it cannot spray packets",
    "flow_table": "it has no flow table",
}

LACKS = {
    "emu": {},
    "kernel": NOT_IN_SOFTWARE,
    "sonic": NOT_IN_SOFTWARE
    | {
        "latency": "it cannot time packets",
        "message_ends": "it cannot move a flow at the end of a message",
        "probes": "the agent steers its own probes there",
        "default_class": "class 0 reaches the ASIC by FPM, and not through the shim",
        "class_weights": "an ACL entry has no weights",
        "roce_matches": "an ACL cannot match a queue pair or a VNI",
    },
}


def lacks(ability, backend=BACKEND):
    """The reason, or None. For a module, WEFT_BACKEND_LACKS lists the abilities."""
    assert ability in (*LACKS["sonic"], "redirects", "tables"), f"no such ability: {ability}"
    if backend in LACKS:
        return LACKS[backend].get(ability)
    listed = ability in os.environ.get("WEFT_BACKEND_LACKS", "").split(",")
    return f"WEFT_BACKEND_LACKS has {ability}" if listed else None


def require(ability, backend=BACKEND):
    if reason := lacks(ability, backend):
        pytest.skip(f"the {backend} back end: {reason}")
