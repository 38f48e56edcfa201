"""Tests wait for conditions, never for lengths of time. The deadline only ends a test that has failed."""

import os
import threading
import time

DEADLINE_S = float(os.environ.get("DFH_TEST_DEADLINE", 60))
POLL_INTERVAL_S = 0.01


def attempts(awaited):
    """Yields until the caller leaves its loop, and fails at the deadline."""
    deadline = time.monotonic() + DEADLINE_S
    while time.monotonic() < deadline:
        yield
        time.sleep(POLL_INTERVAL_S)
    raise AssertionError(f"gave up waiting for {awaited() if callable(awaited) else awaited}")


def wait_until(awaited, condition):
    for _ in attempts(awaited):
        if result := condition():
            return result


class Background:
    """Runs work(stopping) on a thread. result() returns what it returned, or raises what it raised."""

    def __init__(self, work):
        self.stopping = threading.Event()
        self._value = None
        self._error = None
        self._thread = threading.Thread(target=self._run, args=[work], daemon=True)
        self._thread.start()

    def _run(self, work):
        try:
            self._value = work(self.stopping)
        except Exception as error:
            self._error = error

    def check(self):
        if self._error:
            raise self._error

    def done(self):
        return not self._thread.is_alive()

    def result(self):
        self._thread.join(DEADLINE_S)
        self.check()
        assert self.done(), "gave up waiting for a background task"
        return self._value

    def close(self):
        self.stopping.set()
