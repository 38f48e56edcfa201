"""A wall clock that a test sets, for all that its site starts from now on."""

import struct
import time
from datetime import datetime

from harness.processes import BUILD


class Clock:
    def __init__(self, site):
        self.path = site.folder / "clock"
        self.path.write_bytes(bytes(8))
        environment = site.processes.environment
        environment["DFH_TEST_CLOCK"] = str(self.path)
        environment["LD_PRELOAD"] = str(BUILD / "tests" / "scenario" / "stepped_clock.so")
        environment["ASAN_OPTIONS"] += ":verify_asan_link_order=0"

    def set(self, text):
        step_s = round(datetime.fromisoformat(text).timestamp() - time.time())
        with self.path.open("r+b") as file:
            file.write(struct.pack("q", step_s))
