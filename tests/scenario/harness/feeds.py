"""Messages to send, and the BinaryFILE framing."""

import os
import random
from dataclasses import dataclass
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[3]
DATA = Path(os.environ.get("DFH_TEST_DATA", CHECKOUT.parent / "shared" / "data")).resolve()


def recorded(name, folder="itch"):
    path = DATA / folder / name
    if not path.is_file():
        pytest.skip(f"needs {path}; DFH_TEST_DATA names the folder")
    return path


def numbered(count, first=1, sizes=(12, 68)):
    """Messages that begin with their own number, so that a lost or doubled one is plain to see."""
    rng = random.Random(first)
    return [b"#%010d " % seq + rng.randbytes(rng.randint(*sizes) - 12) for seq in range(first, first + count)]


def framed(messages):
    return b"".join(len(message).to_bytes(2, "big") + message for message in messages)


def unframed(data):
    messages = []
    offset = 0
    while offset < len(data):
        end = offset + 2 + int.from_bytes(data[offset:offset + 2], "big")
        messages.append(data[offset + 2:end])
        offset = end
    assert offset == len(data), "the last message is cut"
    return messages


def assert_same(received, expected):
    """Names the first difference, where pytest would spend minutes on a diff of the whole."""
    __tracebackhide__ = True
    if received == expected:
        return
    pairs = enumerate(zip(received, expected))
    index = next((i for i, (got, wanted) in pairs if got != wanted), min(len(received), len(expected)))
    raise AssertionError(f"received {len(received)} messages and expected {len(expected)}; at index {index}, "
                         f"{received[index:index + 1]!r:.200} stands for {expected[index:index + 1]!r:.200}")


@dataclass(frozen=True)
class Day:
    """A BinaryFILE and its messages."""
    path: Path
    messages: list

    @classmethod
    def read(cls, path):
        return cls(path, unframed(path.read_bytes()))

    @classmethod
    def write(cls, path, messages):
        path.write_bytes(framed(messages))
        return cls(path, messages)

    @property
    def url(self):
        return f"file:{self.path}"
