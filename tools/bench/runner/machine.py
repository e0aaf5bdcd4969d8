# SPDX-License-Identifier: GPL-2.0-or-later
"""The kind of machine that figures come from."""
import os
import subprocess
from dataclasses import dataclass

from bench.common.report import from_dev


@dataclass(frozen=True)
class Machine:
    cpu: str
    cores: int
    kernel: str
    # The folder that ./dev built FRR in: "frr-VERSION-DIGEST", of its patches and options.
    frr_build: str

    def __str__(self) -> str:
        return (f"{self.cores} cores of {self.cpu}, Linux {self.kernel} "
                f"and FRR {self.frr_build.split('-')[1]}")


def this_machine() -> Machine:
    lines = subprocess.check_output(["env", "LC_ALL=C", "lscpu"], text=True).splitlines()
    facts = {key.strip(): value.strip() for key, _, value in (row.partition(":") for row in lines)}
    # A virtual machine may give several generations one name.
    model = "/".join(facts[key] for key in ("CPU family", "Model") if key in facts)
    return Machine(f"{facts['Model name']} (model {model})", len(os.sched_getaffinity(0)),
                   os.uname().release, from_dev("WEFT_PREFIX").parent.name)
