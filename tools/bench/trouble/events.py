# SPDX-License-Identifier: GPL-2.0-or-later
"""The things that go wrong. Each is over, and undone, when its function returns."""
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from lab.node import stop
from lab.runner import Lab
from lab.shared import LEAVES, SPINE_COLORS

FAIL_WRITES = "/run/frr/fail-writes"
# In the order that they start in.
DAEMONS = ("mgmtd", "zebra", "bgpd", "weft-shim")

# A line in "router bgp", and the one that puts things back.
LEAF_CHANGES = [
    ("no bgp fabric mode", "bgp fabric mode static"),
    ("bgp fabric mode dynamic", "bgp fabric mode static"),
    ("bgp fabric pin-fallback all", "bgp fabric pin-fallback affected"),
    ("no bgp fabric class 10", "bgp fabric class 10 dscp 40 color 300"),
    ("bgp fabric class 5 dscp 26 color 100", "no bgp fabric class 5"),
    ("bgp fabric tenant green source 10.99.0.0/16", "no bgp fabric tenant green"),
    ("bgp fabric tenant red route-target 65000:9", "bgp fabric tenant red route-target 65000:1"),
    ("bgp fabric pin 10.0.0.0/8 uplink to-spine2", "no bgp fabric pin 10.0.0.0/8 uplink to-spine2"),
    ("neighbor to-spine1 fabric-color 200", "neighbor to-spine1 fabric-color 100"),
    ("neighbor to-spine2 shutdown", "no neighbor to-spine2 shutdown"),
]
SPINE_CHANGES = [
    ("no bgp fabric mode", "bgp fabric mode static"),
    ("neighbor to-leaf1 fabric-bandwidth remove", "no neighbor to-leaf1 fabric-bandwidth"),
    ("bgp graceful-shutdown", "no bgp graceful-shutdown"),
]


@dataclass
class Event:
    kind: str
    story: str
    run: Callable[[Lab], None]


def pause_s(random: Random) -> float:
    """Shorter than the daemons take to react, about as long, or longer."""
    return random.choice([0, 0.02, 0.1, 0.3])


def any_switch(random: Random) -> str:
    return random.choice([*LEAVES, *SPINE_COLORS])


def flap(random: Random) -> Event:
    cables = [(leaf, spine) for leaf in LEAVES for spine in SPINE_COLORS]
    ends = [random.sample(cable, 2) for cable in random.sample(cables, random.choice([1, 1, 2, 4]))]
    down_s = pause_s(random)

    def run(lab: Lab) -> None:
        for up in False, True:
            for near, far in ends:
                lab.set_link(near, f"to-{far}", up=up)
            time.sleep(0 if up else down_s)

    names = ", ".join("-".join(end) for end in ends)
    return Event("Link flap", f"{names} down for {down_s} s", run)


def restart(random: Random) -> Event:
    switch = any_switch(random)
    victims = random.sample(DAEMONS, random.choice([1, 1, 1, 1, 2, 4]))
    kill, down_s = random.random() < 0.75, pause_s(random)

    def run(lab: Lab) -> None:
        daemons = lab.daemons[switch]
        for process in (daemons.processes[victim] for victim in victims):
            if kill:
                process.kill()
                process.wait()
            else:
                stop(process)
        time.sleep(down_s)
        for victim in sorted(victims, key=DAEMONS.index):
            daemons.start(victim)
        if victims != ["weft-shim"]:
            daemons.boot()

    how = "killed" if kill else "terminated"
    return Event("Restart", f"{', '.join(victims)} {how} on {switch} for {down_s} s", run)


def change(random: Random, switch: str) -> Event:
    there, back = random.choice(LEAF_CHANGES if switch in LEAVES else SPINE_CHANGES)
    wait_s = pause_s(random)

    def run(lab: Lab) -> None:
        lab[switch].configure("router bgp", there)
        time.sleep(wait_s)
        lab[switch].configure("router bgp", back)

    return Event("Configuration change", f'"{there}" on {switch} for {wait_s} s', run)


def disturbance(random: Random, switch: str) -> Event:
    return flap(random) if random.random() < 0.5 else change(random, switch)


def stopped_shim(random: Random) -> Event:
    switch = any_switch(random)
    meanwhile = disturbance(random, switch)
    # One time in eight, the shim stays stopped for longer than its lease.
    more_s = random.choice([0] * 7 + [3.5])

    def run(lab: Lab) -> None:
        shim = lab.daemons[switch].processes["weft-shim"]
        shim.send_signal(signal.SIGSTOP)
        meanwhile.run(lab)
        time.sleep(more_s)
        shim.send_signal(signal.SIGCONT)

    return Event("Stopped shim", f"on {switch}: {meanwhile.story}, and {more_s} s more", run)


def failing_writes(random: Random) -> Event:
    switch = any_switch(random)
    meanwhile = disturbance(random, switch)

    def run(lab: Lab) -> None:
        flag = lab[switch].path(FAIL_WRITES)
        flag.touch()
        meanwhile.run(lab)
        time.sleep(0.2)
        flag.unlink()

    return Event("Failing writes", f"on {switch}: {meanwhile.story}", run)


def random_event(random: Random) -> Event:
    makers: list[Callable[[Random], Event]] = [
        flap, restart, lambda random: change(random, any_switch(random)), stopped_shim,
        failing_writes,
    ]
    return random.choices(makers, [25, 25, 30, 10, 10])[0](random)
