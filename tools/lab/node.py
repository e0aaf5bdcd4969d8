# SPDX-License-Identifier: GPL-2.0-or-later
"""Running commands and opening sockets inside the namespaces of a switch or host."""

import ctypes
import json
import os
import socket
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

CLONE_NEWNET = 0x40000000
COMMAND_TIMEOUT_S = 60
# The back end of every switch that names none of its own.
BACKEND = os.environ.get("WEFT_BACKEND", "emu")

libc = ctypes.CDLL(None, use_errno=True)


class CommandFailed(AssertionError):
    """An AssertionError, so that eventually() waits for a daemon that is still starting."""


def set_network_namespace(descriptor: int) -> None:
    if libc.setns(descriptor, CLONE_NEWNET) != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def stop(process: "subprocess.Popen[bytes]") -> int:
    """Ends a process, by force if it ignores the request, and returns its exit status."""
    process.terminate()
    try:
        return process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        return process.wait()


class Node:
    """The namespaces that the process pid is in. pathspace is FRR's -N, if its daemons use one."""

    def __init__(self, name: str, pid: int, logs: Path, pathspace: str | None = None) -> None:
        self.name = name
        self.pid = pid
        self.logs = logs
        self.frr_options = ["-N", pathspace] if pathspace else []

    def command(self, *argv: str) -> list[str]:
        return ["nsenter", f"--target={self.pid}", "--mount", "--net", "--uts", *argv]

    def attempt(self, *argv: str, stdin: str = "") -> "subprocess.CompletedProcess[str]":
        """Runs a command that may fail. Its errors are merged into its output."""
        return subprocess.run(
            self.command(*argv),
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=COMMAND_TIMEOUT_S,
        )

    def run(self, *argv: str, stdin: str = "") -> str:
        result = self.attempt(*argv, stdin=stdin)
        if result.returncode:
            raise CommandFailed(f"{self.name}: {' '.join(argv)}: {result.stdout.strip()}")
        return result.stdout

    def start(self, *argv: str, log: str) -> "subprocess.Popen[bytes]":
        with open(self.logs / log, "ab") as output:
            return subprocess.Popen(
                self.command(*argv), stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )

    def path(self, inside: str) -> Path:
        """A file as this node sees it. inside must not cross an absolute symbolic link."""
        return Path(f"/proc/{self.pid}/root{inside}")

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Moves the calling thread into this node's network namespace for a while."""
        with open("/proc/thread-self/ns/net") as home, open(f"/proc/{self.pid}/ns/net") as there:
            set_network_namespace(there.fileno())
            try:
                yield
            finally:
                set_network_namespace(home.fileno())

    def socket(self, family: int, kind: int, protocol: int = 0) -> socket.socket:
        with self.entered():
            return socket.socket(family, kind, protocol)

    def set_sysctls(self, values: Mapping[str, int]) -> None:
        """Keys are paths under /proc/sys/net, which belongs to the namespace."""
        with self.entered():
            for key, value in values.items():
                with open(f"/proc/sys/net/{key}", "r+") as file:
                    file.write(str(value))

    def ip(self, *commands: str) -> None:
        self.run("ip", "-batch", "-", stdin="".join(f"{command}\n" for command in commands))

    def vtysh_argv(self, *lines: str) -> list[str]:
        return ["vtysh", *self.frr_options, *(word for line in lines for word in ("-c", line))]

    def vtysh(self, *lines: str) -> str:
        return self.run(*self.vtysh_argv(*lines))

    def configure(self, *lines: str) -> None:
        self.vtysh("configure terminal", *lines)

    def show(self, what: str) -> Any:
        """A view that is refused gives its {"error": ...}."""
        output = self.attempt(*self.vtysh_argv(f"show {what} json")).stdout
        try:
            return json.loads(output)
        except ValueError:
            raise CommandFailed(f"{self.name}: show {what} json: {output.strip()}") from None
