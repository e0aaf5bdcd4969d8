# SPDX-License-Identifier: GPL-2.0-or-later
"""Work that goes on beside a block."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event


@contextmanager
def in_background(run: Callable[[Event], None]) -> Iterator[None]:
    """The event is set when the block ends. `run` is then waited for, and its error raised."""
    done = Event()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run, done)
        try:
            yield
        finally:
            done.set()
        running.result()
