# SPDX-License-Identifier: GPL-2.0-or-later
"""redis-server on a Unix socket, and SONiC's two ways of writing to it."""

import json
import subprocess
from contextlib import suppress

import redis

from lab.node import stop
from lab.wait import wait_until

LAYOUT = {"APPL_DB": (0, ":"), "ASIC_DB": (1, ":"), "COUNTERS_DB": (2, ":"), "CONFIG_DB": (4, "|"),
          "STATE_DB": (6, "|"), "APPL_STATE_DB": (14, ":")}

POP = """
local popped = {}
for _, key in ipairs(redis.call('SPOP', ARGV[1] .. '_KEY_SET', 1000)) do
    local name = ARGV[1] .. ':' .. key
    local fields = redis.call('HGETALL', '_' .. name)
    if redis.call('SREM', ARGV[1] .. '_DEL_SET', key) == 1 then redis.call('DEL', name) end
    if #fields > 0 then redis.call('HSET', name, unpack(fields)) end
    redis.call('DEL', '_' .. name)
    popped[#popped + 1] = {key, fields}
end
return popped
"""


class Databases:
    def __init__(self, folder, entered):
        self.folder = folder
        self.entered = entered
        self.socket = folder / "redis.sock"
        self.config_file = folder / "database_config.json"
        self.config_file.write_text(json.dumps(self.description()))
        self.server = None
        self.appl, self.asic, self.counters, self.config, self.state, self.appl_state = (
            redis.Redis(unix_socket_path=str(self.socket), db=number, decode_responses=True)
            for number, _ in LAYOUT.values()
        )

    def description(self):
        return {
            "INSTANCES": {"redis": {"unix_socket_path": str(self.socket)}},
            "DATABASES": {
                name: {"id": number, "separator": separator, "instance": "redis"}
                for name, (number, separator) in LAYOUT.items()
            },
        }

    def start(self):
        argv = ["redis-server", "--port", "0", "--unixsocket", self.socket, "--save", ""]
        with self.entered():
            self.server = subprocess.Popen(argv, cwd=self.folder, stdout=subprocess.DEVNULL)

        def answers():
            with suppress(redis.ConnectionError):
                return self.appl.ping()

        wait_until("redis-server", answers)

    def stop(self):
        stop(self.server)

    def pop(self, table):
        """As a consumer. A key with no fields has been deleted."""
        popped = self.appl.eval(POP, 0, table)
        return [(key, dict(zip(words[::2], words[1::2]))) for key, words in popped]


def produce(pipeline, table, key, fields):
    """As a producer. None deletes the key."""
    pipeline.sadd(f"{table}_KEY_SET", key)
    if fields is None:
        pipeline.sadd(f"{table}_DEL_SET", key)
        pipeline.delete(f"_{table}:{key}")
    else:
        pipeline.hset(f"_{table}:{key}", mapping=fields)
    pipeline.publish(f"{table}_CHANNEL@0", "G")
