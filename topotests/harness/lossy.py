# SPDX-License-Identifier: GPL-2.0-or-later
"""Stands between two daemons and loses messages, as a fault in either of them might."""

import select
import socket
import struct
import threading
from contextlib import ExitStack, contextmanager, suppress


def zapi_length(head):
    return struct.unpack_from("!H", head)[0]


def shim_length(head):
    return 4 + struct.unpack_from("!I", head)[0]


class Relay:
    """`edit` is given each message from a client, and returns what to pass on."""

    def __init__(self, server_path, length_of):
        self.server_path = server_path
        self.length_of = length_of
        self.edit = lambda message: message
        self.stopped = False

    def serve(self, listener):
        other_end, unsent = {}, {}
        with ExitStack() as cleanup:
            while not self.stopped:
                for ready in select.select([listener, *other_end], [], [], 0.1)[0]:
                    if ready is listener:
                        client = cleanup.enter_context(listener.accept()[0])
                        server = cleanup.enter_context(socket.socket(socket.AF_UNIX))
                        server.connect(str(self.server_path))
                        other_end |= {client: server, server: client}
                        unsent[client] = bytearray()
                    elif ready in other_end and not self.pass_on(ready, other_end[ready], unsent):
                        for end in other_end[ready], ready:
                            del other_end[end]
                            end.close()

    def pass_on(self, sender, receiver, unsent):
        with suppress(ConnectionError):
            data = sender.recv(65536)
            if sender not in unsent:
                receiver.sendall(data)
                return bool(data)
            waiting = unsent[sender]
            waiting += data
            while len(waiting) >= 4 and len(waiting) >= (length := self.length_of(waiting)):
                receiver.sendall(self.edit(bytes(waiting[:length])))
                del waiting[:length]
            return bool(data)
        return False


@contextmanager
def relayed(path, length_of):
    """Takes the place of the Unix socket at `path`, for clients that connect from now on."""
    relay = Relay(path.rename(path.with_suffix(".real")), length_of)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        path.chmod(0o666)
        listener.listen()
        thread = threading.Thread(target=relay.serve, args=(listener,))
        thread.start()
        try:
            yield relay
        finally:
            relay.server_path.replace(path)
            relay.stopped = True
            thread.join()
