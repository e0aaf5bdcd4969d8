# SPDX-License-Identifier: GPL-2.0-or-later
"""The files that a node is given. They are copies, so a node cannot change the originals."""

import codecs
import os
import posixpath
import re
from pathlib import Path

from lab.topology.document import Item
from lab.topology.model import FRR_FOLDER, File, NodeSpec, Place, Topology

MAX_BYTES = 64 << 20
MAX_FILES = 2000
KERNEL_FOLDERS = ("/proc", "/sys", "/dev", "/lib/modules", "/usr/lib/modules")


def resolve(item: Item, name: str) -> Path:
    """Paths are relative to the topology file."""
    return Path(item.place.file).parent / os.path.expanduser(name)


def is_kernels(path: str) -> bool:
    return any(Path(path).is_relative_to(folder) for folder in KERNEL_FOLDERS)


def copy_file(item: Item, source: Path, target: str, node: NodeSpec) -> None:
    try:
        status = source.stat()
        held = sum(len(file.content) for file in node.files.values())
        if held + status.st_size > MAX_BYTES or len(node.files) >= MAX_FILES:
            item.refuse(f"a node can be given up to {MAX_FILES:,} files and {MAX_BYTES >> 20} MiB")
        content = source.read_bytes()
    except OSError as error:
        item.refuse(f"{source}: {error.strerror}")
    text = content.removeprefix(codecs.BOM_UTF8)
    # Neither FRR nor a shell can read what an editor on Windows saves.
    is_read = target.startswith(f"{FRR_FOLDER}/") or target.endswith(".sh") or text[:2] == b"#!"
    if is_read and b"\0" not in text:
        content = re.sub(rb"\r\n?", b"\n", text)
        if target.startswith(f"{FRR_FOLDER}/") and target.endswith(".conf"):
            # vtysh repeats a description in Latin-1 as it is, and its output is read as UTF-8.
            content = content.decode(errors="replace").encode()
    node.files[target] = File(content, Place(str(source), 1), status.st_mode & 0o777)


def copy(item: Item, source: Path, target: str, node: NodeSpec, topology: Topology) -> None:
    if is_kernels(os.path.realpath(source)) or is_kernels(target):
        topology.note(item.place, f"{source} is not bound: a node has a kernel's view of its own")
    elif source.is_file():
        copy_file(item, source, target, node)
    elif source.is_dir():
        node.folders.append(target)
        if len(node.folders) > MAX_FILES:
            item.refuse(f"a node can be given up to {MAX_FILES:,} folders")
        for child in sorted(source.iterdir()):
            if child.exists():
                copy(item, child, posixpath.join(target, child.name), node, topology)
            else:
                topology.note(item.place, f"{child} is not bound: it is a link to nothing")
    elif source.exists():
        topology.note(item.place, f"{source} is not bound: it would lead out of the lab")
    elif f"clab-{topology.name}" in source.parts:
        topology.note(item.place, f"{source} is not bound: containerlab would have made it")
    else:
        item.refuse(f"{source} does not exist")


def read_binds(binds: list[tuple[Item, str]], node: NodeSpec, topology: Topology) -> None:
    """Of two for one path the later holds, and a file goes on top of its folder."""
    by_target = {}
    for item, text in binds:
        source, colon, rest = text.partition(":")
        if not colon and source.startswith("/"):
            # An anonymous volume, which starts empty.
            node.folders.append(source)
            continue
        target = rest.partition(":")[0]
        if not source or not target.startswith("/"):
            item.refuse(f"a bind is SOURCE:/PATH or SOURCE:/PATH:ro, not {text}")
        by_target[posixpath.normpath("/" + target.lstrip("/"))] = item, resolve(item, source)
    for target, (item, path) in sorted(by_target.items()):
        copy(item, path, target, node, topology)


def read_startup_config(item: Item, text: str, node: NodeSpec) -> None:
    target = f"{FRR_FOLDER}/frr.conf"
    if "\n" in text:
        node.files[target] = File(text.encode(), Place(item.place.file, item.place.line + 1))
    elif "://" in text:
        item.refuse("the lab fetches nothing; save this configuration, and name the file")
    else:
        copy_file(item, resolve(item, text), target, node)
