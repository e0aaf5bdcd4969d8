# SPDX-License-Identifier: GPL-2.0-or-later
"""Reading and writing netlink's messages."""

import struct

REQUEST, DUMP, DONE = 0x1, 0x300, 3


def records(data, length_format):
    """Splits what begins with its own length, padded to 4 octets."""
    while len(data) >= 4:
        (length,) = struct.unpack_from(length_format, data)
        yield data[:length]
        data = data[(length + 3) & ~3:]


def messages(data):
    """The type and the body of each."""
    return [(struct.unpack_from("=4xH", each)[0], each[16:]) for each in records(data, "=I")]


def attributes(data):
    return {struct.unpack_from("=2xH", each)[0] & 0x3FFF: each[4:] for each in records(data, "=H")}


def number(octets):
    return struct.unpack("=I", octets)[0]


def attribute(kind, data):
    return struct.pack("=HH", 4 + len(data), kind) + data + bytes(-len(data) % 4)


def message(kind, flags, body):
    return struct.pack("=IHHII", 16 + len(body), kind, flags, 0, 0) + body
