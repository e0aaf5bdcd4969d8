# SPDX-License-Identifier: GPL-2.0-or-later
"""Packets captured by tcpdump and decoded by tshark."""

import subprocess
import uuid
from contextlib import contextmanager

from lab.node import stop
from lab.wait import eventually, wait_until


class Capture:
    def __init__(self, path):
        self.path = path

    def decode(self, display_filter, fields):
        """A row for each matching packet. A field that occurs several times has commas."""
        command = ["tshark", "-n", "-r", self.path, "-Y", display_filter, "-T", "fields"]
        command += [f"-e{field}" for field in fields]
        # It complains if the last packet is still being written, so its status means little.
        output = subprocess.run(command, capture_output=True, text=True).stdout
        return [line.split("\t") for line in output.splitlines()]

    def wait_for(self, display_filter, fields=("frame.number",), count=1):
        def check():
            rows = self.decode(display_filter, fields)
            assert len(rows) >= count, f"{len(rows)} packets match {display_filter}"
            return rows

        return eventually(check)


@contextmanager
def capturing(node, port, capture_filter):
    name = f"{port}-{uuid.uuid4().hex[:6]}"
    path, log = node.logs / f"{name}.pcap", node.logs / f"{name}.out"
    options = ["--immediate-mode", "-U", "-Z", "root", "-i", port, "-w", str(path)]
    process = node.start("tcpdump", *options, capture_filter, log=log.name)
    try:
        wait_until("tcpdump to listen", lambda: "listening on" in log.read_text())
        yield Capture(path)
    finally:
        stop(process)
