"""The results as Markdown."""

import os
import platform
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import median

from model import Comparison, Sample, Samples, Variant

ABSENT = "–"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 999.5 else f"{value:.3g}"


def _middle(samples: list[Sample]) -> float:
    return median(sample.value for sample in samples)


def _with_spread(samples: list[Sample], unit: str) -> str:
    if not samples:
        return ABSENT
    values = [sample.value for sample in samples]
    return f"{figure(median(values))} {unit} ({figure(min(values))} to {figure(max(values))})"


def _verdict(comparison: Comparison, judged: float | None, compared: list[list[Sample]]) -> str:
    if comparison.target is None or judged is None:
        return ABSENT
    if any(2 * sum(run.kept_pace for run in runs) <= len(runs) for runs in compared if runs):
        return "void: the source fell behind"
    is_met = comparison.target.met_by(judged)
    # A peer that could have taken more puts only a pass in doubt, and dfh only a miss.
    doubted = compared[1] if is_met else compared[0]
    if 2 * sum(run.is_senders_limit for run in doubted) > len(doubted):
        return "void: the sender is the limit"
    return "yes" if is_met else "**no**"


def _row(variant: Variant, comparison: Comparison, samples: Samples) -> list[str]:
    ours = samples.get(comparison.ours, [])
    theirs = samples.get(comparison.peer or "", [])
    ratio = _middle(ours) / _middle(theirs) if ours and theirs else None
    judged = ratio if comparison.peer else _middle(ours)
    target = comparison.target
    target_unit = "×" if comparison.peer else f" {variant.unit}"
    return [variant.title + ("" if comparison.ours == "dfh" else f" ({comparison.ours})"),
            _with_spread(ours, variant.unit),
            f"{comparison.peer} {_with_spread(theirs, variant.unit)}" if theirs else ABSENT,
            ABSENT if ratio is None else f"{figure(ratio)}×",
            f"{target.relation} {target.bound:g}{target_unit}" if target else ABSENT,
            _verdict(comparison, judged, [ours, theirs])]


def _comparison_rows(results: list[tuple[Variant, Samples]]) -> Iterator[list[str]]:
    for variant, samples in results:
        shown: set[str | None] = set()
        for comparison in variant.comparisons:
            present = {comparison.ours, comparison.peer} & samples.keys()
            # With some systems left out, half a row is worth printing only if it brings a new figure.
            if len(present) == 2 or present - shown:
                shown |= present
                yield _row(variant, comparison, samples)


def _detail_rows(results: list[tuple[Variant, Samples]]) -> Iterator[list[str]]:
    for variant, samples in results:
        for system, runs in samples.items():
            details = [f"{figure(median(run.details[name] for run in runs))} {name}"
                       for name in runs[0].details]
            yield [variant.title, system, str(len(runs)), "; ".join(details) or ABSENT]


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=10).stdout.strip()


def file_system(folder: Path) -> str:
    return _output("findmnt", "--noheadings", "--first-only", "--output", "FSTYPE", "--target", str(folder))


def hardware(folder: Path) -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    congestion = Path("/proc/sys/net/ipv4/tcp_congestion_control").read_text().strip()
    peers = [f"{server} {re.findall(r'[0-9]+[.][0-9.]+', _output(server, '--version'))[0]}"
             for server in ("nats-server", "redis-server") if shutil.which(server)]
    return ", ".join([f"{len(os.sched_getaffinity(0))} cores of {models[0]}", f"{memory_gib:.0f} GiB",
                      f"Linux {platform.release()}", f"TCP {congestion}",
                      f"store on {file_system(folder)}", *peers])


def render(results: list[tuple[Variant, Samples]], folder: Path, rings: float) -> str:
    return "\n\n".join([
        f"{hardware(folder)}.",
        f"Medians, with the lowest and highest run; --rings {rings:g}. M/s is millions of messages a second, "
        "summed over consumers.",
        _table(["Case", "dfh", "Peer", "Ratio", "Target", "Met"], _comparison_rows(results)),
        _table(["Case", "System", "Runs", "Medians of other figures"], _detail_rows(results)),
    ])
