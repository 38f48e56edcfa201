"""What a case is made of."""

import subprocess
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from processes import BenchError, Settings, Stage

THROUGHPUT_RUNS = 5
LATENCY_RUNS = 9

Outcome = TypeVar("Outcome")


def on_new_stage(play: Callable[[Stage], Outcome], settings: Settings) -> Outcome:
    """A failure comes with the logs of the stage's processes."""
    with closing(Stage(settings)) as stage:
        try:
            return play(stage)
        except (BenchError, OSError, subprocess.TimeoutExpired) as error:
            raise BenchError(f"{error}{stage.logs()}") from error


@dataclass(frozen=True)
class Sample:
    """One run of one system."""

    value: float
    details: dict[str, float] = field(default_factory=dict)
    kept_pace: bool = True
    is_senders_limit: bool = False  # the system could have taken more


Runner = Callable[[Stage], Sample]


@dataclass(frozen=True)
class Target:
    relation: Literal["≥", "≤", "<"]
    bound: float

    def met_by(self, value: float) -> bool:
        return {"≥": value >= self.bound, "≤": value <= self.bound, "<": value < self.bound}[self.relation]


@dataclass(frozen=True)
class Comparison:
    """A row of the table. The target bounds the ratio to the peer or, without a peer, the figure itself."""

    peer: str | None
    target: Target | None = None
    ours: str = "dfh"


@dataclass(frozen=True)
class Variant:
    """One workload, and the systems that take turns at it."""

    case: str
    name: str
    unit: str
    runners: dict[str, Runner]
    comparisons: list[Comparison]
    runs: int = THROUGHPUT_RUNS

    @property
    def title(self) -> str:
        return f"{self.case}:{self.name}" if self.name else self.case


Samples = dict[str, list[Sample]]
