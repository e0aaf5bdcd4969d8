# SPDX-License-Identifier: GPL-2.0-or-later
"""A back end that is built outside the tree, from the installed header alone."""

import os
import subprocess
from pathlib import Path

import pytest

from backend_rig import state
from shim_client import route

PREFIX = Path(os.environ["WEFT_PREFIX"])
EXAMPLE = (PREFIX / "share/doc/weft/examples/print.c").read_text()


def build(folder, source):
    module = folder / "print.so"
    flags = ["-Wall", "-Werror", "-shared", "-fPIC", f"-I{PREFIX}/include"]
    subprocess.run(["cc", *flags, "-o", module, "-xc", "-"], input=source, text=True, check=True)
    return str(module)


def refusal(module):
    result = subprocess.run(["weft-shim", "--backend", module], stderr=subprocess.PIPE, text=True,
                            timeout=30)
    assert result.returncode == 2
    return result.stderr


@pytest.fixture
def backend(tmp_path):
    return build(tmp_path, EXAMPLE)


def test_the_example_is_given_the_tables_at_its_own_size(rig):
    rig.process = rig.launch("--backend-option", "chip=0", stdout=subprocess.PIPE, text=True)
    zebra = rig.connect()
    zebra.sync(*state(weights=(1, 3, 4, 0)), route("10.9.0.0/16", 1))
    assert zebra.buckets(1) == [16, 48, 64, 0]
    status = zebra.status()
    assert (status.backend, status.problems) == ("print", ["the print back end forwards nothing"])
    assert rig.stop() == 0
    assert set(rig.process.communicate()[0].splitlines()) >= {
        "option chip=0", "port 10 table 254", "set 1 class 0 weights 16 48 64 0",
        "route 10.9.0.0/16 table 254 set 1", "close"}


@pytest.mark.parametrize("old, new, reason", [
    ("BACKEND_MODULE(", "#undef BACKEND_VERSION\n#define BACKEND_VERSION 0\nBACKEND_MODULE(",
     "is for version 0 of <weft/backend.h>"),
    ("BACKEND_MODULE(calls)", "const struct backend_module weft_backend_module = "
     "{ BACKEND_VERSION, sizeof(calls) + 8, &calls }", "only a later shim"),
    ("BACKEND_MODULE(calls)", "const void *other = &calls", "weft_backend_module"),
    ("= route_set,", "= 0 ? route_set : NULL,", 'lacks "route_set"'),
], ids=["other version", "later calls", "no module", "missing call"])
def test_a_module_that_does_not_fit_is_refused_with_the_reason(tmp_path, old, new, reason):
    assert reason in refusal(build(tmp_path, EXAMPLE.replace(old, new)))


def test_a_missing_module_is_named(tmp_path):
    assert f"{tmp_path}/none.so" in refusal(f"{tmp_path}/none.so")
