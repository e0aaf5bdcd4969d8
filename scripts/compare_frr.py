# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs FRR's own topotests on unpatched FRR, and on ours with the modules loaded and idle.

Exits 1 if a test's result differs between the two.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from topotests.harness import uml

FOLDERS = {
    "link bandwidth": "bgp_link_bw_ip bgp_extended_link_bandwidth bgp_weighted_ecmp_recursive",
    "colours": "bgp_color_extcommunities",
    "AIGP": "bgp_aigp bgp_aigp_rr",
    "FPM": "fpm_testing_topo1",
    "ECMP": "bgp_ecmp_topo* bgp_peer_type_multipath_relax",
    "EVPN": "bgp_evpn_* evpn_type5_test_topo1",
    "graceful shutdown": "bgp_gshut bgp_gshut_topo1 bgp_peer_graceful_shutdown",
    "graceful restart": "bgp_addpath_graceful_restart bgp_llgr bgp_gr_*",
}
# What a test's files say if it needs a kind of device, and how to try whether the kernel has it.
DEVICES = {"type vrf|\"vrfs\"": "vrf table 1", "type dummy": "dummy", "type bond": "bond"}
UML_MODULES = ["vrf", "dummy", "bonding", "8021q", "bridge", "vxlan", "macvlan"]
HELPER_DAEMONS = ("ospfd", "pimd")
TIMEOUT_S = 3600

SOURCE = Path(os.environ["WEFT_FRR_SRC"], "tests/topotests")
HELPERS = Path(os.environ["WEFT_HELPER_PREFIX"])

Results = dict[str, str]


@dataclass
class Side:
    """One of the two builds, with a copy of FRR's tests that starts its daemons."""

    prefix: Path
    folder: Path
    options: str

    def prepare(self, folders: set[Path]) -> None:
        tests, daemons = self.folder / "tests", self.folder / "daemons"
        for source in [SOURCE / "lib", SOURCE / "munet", *folders]:
            shutil.copytree(source, tests / source.name, symlinks=True)
        shutil.copy(SOURCE / "conftest.py", tests)
        settings = (SOURCE / "pytest.ini").read_text()
        (tests / "pytest.ini").write_text(re.sub("\nfrrdir.*", f"\nfrrdir = {daemons}", settings))
        # The harness does not look for everything in frrdir.
        for library in (tests / "lib/topotest.py", tests / "lib/common_config.py"):
            library.write_text(library.read_text().replace("/usr/lib/frr/", f"{daemons}/"))

        daemons.mkdir()
        for name in HELPER_DAEMONS:
            (daemons / name).symlink_to(HELPERS / "lib/frr" / name)
        options = dict.fromkeys(("bgpd", "zebra"), self.options)
        options["frr-reload.py"] = f"--bindir {self.prefix}/bin"
        for program in (self.prefix / "lib/frr").iterdir():
            if program.name in options:
                script = f'#!/bin/sh\nexec {program} {options[program.name]} "$@"\n'
                (daemons / program.name).write_text(script)
                (daemons / program.name).chmod(0o755)
            else:
                (daemons / program.name).symlink_to(program)

    def run(self, module: Path) -> Results:
        text = "".join(file.read_text() for file in module.parent.glob("*.[pj][ys]*"))
        logs = Path(tempfile.mkdtemp(prefix=f"{module.stem}.", dir=self.folder))
        logs.chmod(0o755)
        # Only the helpers' vtysh knows their commands.
        tools = HELPERS if re.search("RD_OSPF|RD_PIM", text) else self.prefix
        command = [
            *("env", f"--chdir={self.folder}/tests", f"PATH={tools}/bin:{os.environ['PATH']}"),
            *(sys.executable, "-m", "pytest", "-p", "no:cacheprovider"),
            *(f"--junitxml={logs}/results.xml", str(module.relative_to(SOURCE))),
        ]
        devices = [kind for pattern, kind in DEVICES.items() if re.search(pattern, text)]
        try:
            if all(map(uml.kernel_has, devices)):
                run_isolated([*command, f"--rundir={logs}/logs"], logs)
            elif shutil.which(uml.KERNEL):
                uml.boot(logs, command, UML_MODULES, self.folder, TIMEOUT_S)
        except subprocess.TimeoutExpired:
            return {}
        return read_results(logs / "results.xml")


def run_isolated(command: list[str], logs: Path) -> None:
    """Under a shell, as process 1 must reap the daemons that detach."""
    unshare = "unshare --mount --pid --net --uts --fork --kill-child --mount-proc".split()
    # Tests keep pipes in /run under fixed names, which the two sides must not share.
    script = """mkdir -p /var/tmp/frr; mount -t tmpfs tmpfs /var/tmp/frr
        mount -t tmpfs tmpfs /run; mkdir /run/frr; "$@"; exit"""
    with open(logs / "pytest.log", "w") as log:
        argv = [*unshare, "bash", "-c", script, "bash", *command]
        subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, timeout=TIMEOUT_S)


def read_results(report: Path) -> Results:
    results: Results = {}
    for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
        name, tags = case.attrib["name"], {each.tag for each in case}
        if tags & {"failure", "error"}:
            results[name] = "failed"
        else:
            results.setdefault(name, "skipped" if "skipped" in tags else "passed")
    return results


def summary(results: Results) -> str:
    outcomes = list(results.values())
    counts = (f"{outcomes.count(each)} {each}" for each in sorted(set(outcomes)))
    return ", ".join(counts) or "did not run"


def verdict(stock: Results, ours: Results) -> str:
    if stock != ours:
        return "DIFFERS"
    return "same" if "passed" in ours.values() else "unknown"


def compare(module: Path, sides: tuple[Side, Side]) -> str:
    """These tests wait for fixed times, so a difference must show twice to count."""
    for _ in range(2):
        with ThreadPoolExecutor() as pool:
            stock, ours = pool.map(Side.run, sides, (module, module))
        if stock == ours:
            break
    lines = [f"{verdict(stock, ours):7} {module.relative_to(SOURCE)}: {summary(ours)}"]
    for test in sorted(stock | ours):
        if (stock.get(test), ours.get(test)) not in (("passed",) * 2, ("skipped",) * 2):
            lines.append(f"        {test}: unpatched {stock.get(test)}, ours {ours.get(test)}")
    print(*lines, sep="\n", flush=True)
    return verdict(stock, ours)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev compare-frr", description=__doc__)
    parser.add_argument("folders", nargs="*", metavar="FOLDER", help="in FRR's tests/topotests")
    parser.add_argument("--jobs", type=int, default=1, help="modules at a time, on each side")
    arguments = parser.parse_args()

    modules = []
    for pattern in arguments.folders or " ".join(FOLDERS.values()).split():
        found = sorted(SOURCE.glob(f"{pattern}/test_*.py"))
        if not found:
            parser.error(f"FRR has no topotests in {pattern}")
        modules += found

    folder = Path(tempfile.mkdtemp(prefix="weft-compare."))
    # The daemons write there as the user frr.
    folder.chmod(0o755)
    print(f"Logs are in {folder}", flush=True)
    os.environ["TOPOTESTS_KEEP_HOST_SYSCTLS"] = "1"
    os.environ.pop("PYTHONPATH", None)
    sides = (
        Side(Path(os.environ["WEFT_STOCK_PREFIX"]), folder / "unpatched", ""),
        Side(Path(os.environ["WEFT_PREFIX"]), folder / "ours", "-M weft"),
    )
    for side in sides:
        side.prepare({module.parent for module in modules})
    with ThreadPoolExecutor(arguments.jobs) as pool:
        verdicts = list(pool.map(lambda module: compare(module, sides), modules))
    print(f"{verdicts.count('same')} of {len(verdicts)} modules gave the same results, "
          f"and in {verdicts.count('unknown')} no test passed on either side")
    return 1 if "DIFFERS" in verdicts else 0


sys.exit(main())
