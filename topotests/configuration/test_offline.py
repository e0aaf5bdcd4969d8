# SPDX-License-Identifier: GPL-2.0-or-later
"""weft-check-config, with no daemon running."""

import subprocess
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
SOUND = [path for path in sorted(EXAMPLES.glob("*.conf")) if "router bgp" in path.read_text()]
SOUND += sorted(Path(__file__).parent.glob("saved-by/*/*.conf"))
MISTAKEN = """\
log file {log}
no log unique-id
bfd
 profile fabric
 exit
exit
router ospf
 neighbor 10.0.0.9
exit
interface eth0
 bandwidth 100
exit
router bgp 65001
 neighbor eth0 interface remote-as external
 bgp fabric mode capacity
 bgp fabric class 10 dscp 3 color nosuch
 neighbor eth1 fabric-drain
 bgp fabirc drain
 bgp fabric color 3 name x
 bgp fabric color 4 name x
exit
bgp fabric drain
"""


def check(path):
    return subprocess.run(["weft-check-config", path], capture_output=True, text=True)


@pytest.mark.parametrize("path", SOUND, ids=lambda path: path.stem)
def test_each_example_passes(path):
    result = check(path)
    assert (result.returncode, result.stdout) == (0, "")


@pytest.mark.parametrize("form", [
    lambda text: text, lambda text: text.replace("\n", "\r\n"),
    lambda text: text.replace("\n ", "\n\t").rstrip(),
], ids=["plain", "CRLF", "tabs"])
def test_each_mistake_gets_its_line_and_its_reason(tmp_path, form):
    path, log = tmp_path / "frr.conf", tmp_path / "log"
    path.write_bytes(form(MISTAKEN.format(log=log)).encode())
    result = check(path)
    assert result.returncode == 1 and not log.exists()
    assert result.stdout.replace(f"{path}:", "").splitlines() == [
        "16: bgp fabric class 10 dscp 3 color nosuch: "
        "nosuch is neither a color's name nor a number from 1 to 4294967295",
        "17: neighbor eth1 fabric-drain: Specify remote-as or peer-group commands first",
        "18: bgp fabirc drain: There is no such command here",
        "20: bgp fabric color 4 name x: Two colors would be named x",
        "22: bgp fabric drain: There is no such command here"]


@pytest.mark.parametrize("encoding, status, words", [
    ("utf-8-sig", 1, "byte-order mark"), ("utf-16", 2, "UTF-16")])
def test_a_file_that_frr_cannot_read_is_named_as_such(tmp_path, encoding, status, words):
    (tmp_path / "frr.conf").write_text(SOUND[0].read_text(), encoding)
    result = check(tmp_path / "frr.conf")
    assert result.returncode == status and words in result.stdout + result.stderr
