# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs random mixes of FRR's features with capacity mode and with no mode, and compares them.

Exits 1 if any differs.
"""

import argparse
import hashlib
import json
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from functools import cache
from pathlib import Path

from topotests.differential import testbed, trial
from topotests.differential.draw import EVERYTHING, compatible, draw_features, draw_plan, needs_vrfs
from topotests.differential.features import DESIGNS
from topotests.differential.render import bgp_lines, mode_lines
from topotests.differential.layout import FABRIC, WITH_MODE
from topotests.harness import uml

SHOWN = 8
VRF = "vrf table 10"
UML_S_PER_SEED = 900


def parse():
    parser = argparse.ArgumentParser(prog="./dev differential", description=__doc__)
    parser.add_argument("--seed", type=int, nargs="+", default=[1], metavar="N",
                        help="the first, or several (default: 1)")
    parser.add_argument("--count", type=int, default=1, help="how many from each (default: 1)")
    parser.add_argument("--features", nargs="+", choices=EVERYTHING, metavar="NAME",
                        help="use these, and not those that the seed draws")
    parser.add_argument("--show", action="store_true", help="print the configurations, and stop")
    parser.add_argument("--results", type=Path, metavar="FOLDER",
                        help="keep results and logs there, and skip the seeds that this build ran")
    parser.add_argument("--vrfs", action=argparse.BooleanOptionalAction,
                        help="run only the seeds that need VRFs, or only the others")
    # uml.boot() passes it.
    parser.add_argument("--rundir", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    names = arguments.features
    if names and (len(DESIGNS.keys() & names) != 1 or not compatible(names)):
        parser.error(f"name one of {', '.join(DESIGNS)}, and features that go together")
    return arguments


def show(seed, names):
    plan = draw_plan(seed, names)
    print(f"! seed {seed}: {' '.join(names)}")
    for switch in FABRIC.switches:
        print(f"! {switch}")
        for port in plan.ports(switch):
            print(f"interface {port.name}\nbandwidth {plan.speeds[port] * 1000}\nexit")
        zebra = [line for where, lines, _ in plan.zebra if where == switch for line in lines]
        mode = mode_lines(plan, switch) if switch in WITH_MODE else []
        print(*zebra, *bgp_lines(plan, switch), *mode, sep="\n")
    for description, _ in plan.steps:
        print(f"! then {description}")


def report(seed, record):
    features = " ".join(record["features"])
    lines = [f"{record['verdict']:7} {seed:4} {record['seconds']:3} s  {features}"]
    lines += [f"        {line}" for line in record["differences"][:SHOWN]]
    if len(record["differences"]) > SHOWN:
        lines.append(f"        and {len(record['differences']) - SHOWN} more")
    print(*lines, sep="\n", flush=True)


@cache
def build():
    """A digest of what a verdict depends on: the programs, the back end and this folder."""
    prefix = Path(os.environ["WEFT_PREFIX"])
    programs = [prefix / "lib/frr/bgpd", prefix / "lib/frr/zebra", prefix / "bin/weft-shim"]
    modules = sorted(prefix.glob("lib/frr/modules/*weft*.so"))
    digest = hashlib.sha256(testbed.BACKEND.encode())
    for path in programs + modules + sorted(Path(__file__).parent.glob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def keep(folder, seed, record):
    """Whole or not at all, as another process may be reading the folder."""
    partial = folder / f"{seed}.partial"
    partial.write_text(json.dumps(record, indent=1))
    partial.replace(folder / f"{seed}.json")
    report(seed, record)


def read_records(seeds, folder):
    paths = {seed: folder / f"{seed}.json" for seed in seeds}
    records = {seed: json.loads(path.read_text()) for seed, path in paths.items() if path.exists()}
    return {
        seed: record for seed, record in records.items()
        if (record["features"], record.get("build")) == (seeds[seed], build())
    }


def run_here(seeds, folder, *, vrfs):
    waiting = dict(seeds)
    while waiting:
        with testbed.running(folder / f"logs-from-{min(waiting)}", vrfs=vrfs) as both:
            while waiting and not both.faults:
                seed, start = min(waiting), time.monotonic()
                record = {"features": waiting.pop(seed), "build": build()}
                record |= trial.run(both, draw_plan(seed, record["features"]))._asdict()
                keep(folder, seed, record | {"seconds": round(time.monotonic() - start)})
                # zebra keeps unused next hops, and would leave those that it finds out of groups.
                if waiting and "recursive-next-hops" in waiting[min(waiting)]:
                    break


def run_under_uml(seeds, folder):
    """The same command finds only these seeds left to run."""
    if uml.INSIDE in os.environ or not shutil.which(uml.KERNEL):
        return
    print(f"Running {len(seeds)} that need VRFs under user-mode Linux", flush=True)
    command = [sys.executable, "-m", __package__, *sys.argv[1:], f"--results={folder}"]
    logs = Path(tempfile.mkdtemp(prefix="uml.", dir=folder))
    uml.boot(logs, command, ["vrf", "bridge", "vxlan"], Path.cwd(), UML_S_PER_SEED * len(seeds))
    for seed, record in read_records(seeds, folder).items():
        report(seed, record)


def summarize(seeds, records):
    verdicts = (trial.SAME, trial.DIFFERS)
    counts = Counter(
        (name, record["verdict"]) for record in records.values() for name in record["features"]
    )
    print(f"\n{'Feature':26}" + "".join(f"{verdict.lower():>9}" for verdict in verdicts))
    for name in EVERYTHING:
        print(f"{name:26}" + "".join(f"{counts[name, verdict]:9}" for verdict in verdicts))
    for verdict in verdicts:
        found = [seed for seed, record in records.items() if record["verdict"] == verdict]
        listed = f": seeds {' '.join(map(str, found))}" if found and verdict != trial.SAME else ""
        print(f"{len(found)} {verdict.lower()}{listed}")
    if missing := sorted(seeds.keys() - records.keys()):
        print(f"{len(missing)} did not run: seeds {' '.join(map(str, missing))}")


def main():
    arguments = parse()
    chosen = [name for name in EVERYTHING if name in (arguments.features or ())]
    seeds = {
        seed: chosen or draw_features(seed)
        for first in arguments.seed
        for seed in range(first, first + arguments.count)
    }
    if arguments.vrfs is not None:
        seeds = {seed: each for seed, each in seeds.items() if needs_vrfs(each) == arguments.vrfs}
    if arguments.show:
        for seed, names in seeds.items():
            show(seed, names)
        return 0

    folder = (arguments.results or Path(tempfile.mkdtemp(prefix="weft-differential."))).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    print(f"Results and logs of build {build()} are in {folder}", flush=True)
    done = read_records(seeds, folder)
    waiting = {seed: names for seed, names in seeds.items() if seed not in done}
    in_vrfs = {seed: names for seed, names in waiting.items() if needs_vrfs(names)}
    others = {seed: names for seed, names in waiting.items() if seed not in in_vrfs}
    run_here(others, folder, vrfs=False)
    if in_vrfs and uml.kernel_has(VRF):
        run_here(in_vrfs, folder, vrfs=True)
    elif in_vrfs:
        run_under_uml(in_vrfs, folder)

    records = read_records(seeds, folder)
    summarize(seeds, records)
    differs = any(record["verdict"] == trial.DIFFERS for record in records.values())
    return int(differs or len(records) < len(seeds))


sys.exit(main())
