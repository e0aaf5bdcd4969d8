# SPDX-License-Identifier: GPL-2.0-or-later
"""Servers with a real RoCEv2 stack: guests that run Soft-RoCE, and perftest between them."""

import fcntl
import random
import struct
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from lab.guest import Guest, Job, Tap, booted
from lab.network import Network
from lab.node import Node
from lab.wait import wait_until

TUNSETIFF = 0x400454CA
IFF_TAP, IFF_NO_PI = 0x0002, 0x1000
# rdma_rxe asks for crc32 by name as it starts, so modprobe does not know of it.
MODULES = ("crc32_generic", "rdma_rxe", "ib_uverbs")
COUNTERS = "/sys/class/infiniband/rxe0/ports/1/hw_counters"
PERFTEST_PORT = 18515

QUEUE_PAIRS = 4
MESSAGE_BYTES = 16384
# The defaults suit links that are 100,000 times faster. Here they would keep minutes of messages
# posted, and time out while a packet still waits in a queue.
WRITE_BW = (
    "ib_write_bw", "--CPU-freq", "--gid-index=1", f"--qp={QUEUE_PAIRS}", f"--size={MESSAGE_BYTES}",
    "--tx-depth=4", "--cq-mod=1", "--qp-timeout=22",
)
# More than all the queue pairs have in flight, so that nothing is dropped, as under PFC.
LOSSLESS_QUEUE_BYTES = 1_000_000


@dataclass(frozen=True)
class Server:
    host: Node
    guest: Guest
    address: str

    def out_of_sequence(self) -> int:
        """How often a queue pair has received a packet early, and asked its sender to go back."""
        return int(self.guest.run("cat", f"{COUNTERS}/out_of_seq_request"))


@contextmanager
def bridged_tap(host: Node, nic: str) -> Iterator[Tap]:
    """A tap on the host's cable, which the host itself cannot use meanwhile."""
    with host.entered():
        tun = open("/dev/net/tun", "r+b", buffering=0)
    with tun:
        fcntl.ioctl(tun, TUNSETIFF, struct.pack("16sH22x", b"tap0", IFF_TAP | IFF_NO_PI))
        host.ip("link add name br0 up type bridge", f"link set dev {nic} master br0",
                "link set dev tap0 master br0 up")
        try:
            yield Tap(tun.fileno(), "02:" + random.randbytes(5).hex(":"))
        finally:
            host.ip("link del dev br0")


@contextmanager
def roce_server(network: Network, name: str, folder: Path) -> Iterator[Server]:
    """Puts a guest on a host's cable, with an IPv4 address of its own.

    The address is random. Soft-RoCE takes the same source ports after every boot, so with a fixed
    one every run would hash alike.
    """
    gateway = network.fabric.hosts[name].gateway
    assert gateway
    near = gateway.address(4)
    address = str(near.network[random.randrange(10, min(255, near.network.num_addresses - 1))])
    nic = network.fabric.far_end(gateway).name
    with bridged_tap(network[name], nic) as tap, booted(folder, MODULES, tap=tap) as guest:
        guest.run("sh", "-ec", f"""
            ip address add {address}/{near.network.prefixlen} dev eth0
            ip link set dev eth0 up
            ip route add default via {near.ip}
            rdma link add rxe0 type rxe netdev eth0""")
        yield Server(network[name], guest, address)


@contextmanager
def roce_servers(network: Network, *names: str) -> Iterator[list[Server]]:
    """Boots them side by side. Each one's files are among its host's logs."""
    with ExitStack() as cleanup:
        def boot(name: str) -> Server:
            return cleanup.enter_context(roce_server(network, name, network[name].logs / "guest"))

        with ThreadPoolExecutor() as pool:
            servers = list(pool.map(boot, names))
        yield servers


@dataclass(frozen=True)
class Write:
    """A run of ib_write_bw."""

    client: Job
    server: Job

    def wait(self) -> None:
        """Raises CommandFailed unless both ends succeed."""
        self.client.wait()
        self.server.wait()


def start_write(sender: Server, receiver: Server, *options: str) -> Write:
    """Starts ib_write_bw on fresh queue pairs. The options say for how long."""
    server = receiver.guest.start(*WRITE_BW, *options)

    def listens() -> bool:
        if server.poll() is not None:
            server.wait()
        return bool(receiver.guest.run("ss", "-Hltn", f"sport = {PERFTEST_PORT}"))

    wait_until("ib_write_bw to listen", listens)
    return Write(sender.guest.start(*WRITE_BW, *options, receiver.address), server)
