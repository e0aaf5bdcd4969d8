# SPDX-License-Identifier: GPL-2.0-or-later
"""Which of FRR's test modules to run, and what each needs."""

import os
import re
from functools import cached_property
from pathlib import Path

from topotests.harness import uml

SOURCE = Path(os.environ["WEFT_FRR_SRC"], "tests/topotests")

# Those that meet most of what a mode does come first, so that a run cut short still tells.
FOLDERS = """
    bgp_link_bw_ip bgp_extended_link_bandwidth bgp_weighted_ecmp_recursive bgp_ecmp_topo1
    bgp_peer_type_multipath_relax bgp_rr_ibgp bgp_confed1 bgp_addpath_* bgp_aggregate_*
    bgp_default_route* bgp_default_originate_* bgp_conditional_* bgp_dampening_*
    bgp_maximum_prefix_* bgp_color_extcommunities bgp_suppress_fib bgp_table_map bgp_*gshut*
    bgp_peer_graceful_shutdown bgp_*extcomm* bgp_soo bgp_unnumbered zebra_* fpm_*
    bgp_* bfd_bgp_* evpn_type5_*
""".split()
# Those that our patches add run only when they are named, as unpatched FRR fails them.
PATCH_TESTS = {SOURCE / name for name in os.environ.get("WEFT_PATCH_TESTS", "").split()}

HELPER_DAEMONS = ("pimd",)
HELPERS = r"RD_PIM\b"
# What a module's files say if it needs something that ./dev does not build.
NOT_BUILT = {
    "LDP": r"RD_LDP|mpls ldp",
    "SNMP": r"-M snmp",
    "BMP": r"-M bmp",
    "RPKI": r"-M bgpd_rpki",
    "VNC": r"vnc defaults",
}
# What they say if it needs a kind of device, and how to try whether the kernel has it.
DEVICES = {
    r"type vrf|\"vrfs\"": "vrf table 1",
    r"type dummy": "dummy",
    r"type bond": "bond",
}


class Module:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = str(path.relative_to(SOURCE))

    @cached_property
    def text(self) -> str:
        """Its own, and that of the files beside it that are not other modules."""
        files = [
            file for file in self.path.parent.rglob("*")
            if file.suffix in (".py", ".json", ".conf", ".sh") and file.is_file()
            and (file == self.path or not file.match("test_*.py"))
        ]
        return "".join(file.read_text(errors="replace") for file in files)

    @cached_property
    def lacks(self) -> str | None:
        found = (name for name, pattern in NOT_BUILT.items() if re.search(pattern, self.text))
        return next(found, None)

    @cached_property
    def needs_helpers(self) -> bool:
        return bool(re.search(HELPERS, self.text))

    @cached_property
    def needs_uml(self) -> bool:
        devices = (kind for pattern, kind in DEVICES.items() if re.search(pattern, self.text))
        return not all(map(uml.kernel_has, devices))


def find_modules(pattern: str) -> list[Path]:
    """The pattern names folders, or modules in them."""
    return sorted(SOURCE.glob(pattern if pattern.endswith(".py") else f"{pattern}/test_*.py"))
