"""Times dfh beside its peers and prints Markdown. Exits 1 if a run fails; a missed target is only shown."""

import argparse
import os
import signal
import sys
import tempfile
from pathlib import Path

import cases_feeds
import cases_live
import cases_running
import cases_stored
import report
from model import Samples, Variant, on_new_stage
from processes import BenchError, Settings

VARIANTS = [*cases_live.VARIANTS, *cases_feeds.VARIANTS, *cases_stored.VARIANTS, *cases_running.VARIANTS]
SYSTEMS = sorted({system for variant in VARIANTS for system in variant.runners})


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE[:VARIANT]",
                        help=f"default: all of {', '.join(variant.title for variant in VARIANTS)}")
    parser.add_argument("--systems", type=lambda text: text.split(","), default=SYSTEMS, metavar="A,B",
                        help=f"default: all of {', '.join(SYSTEMS)}")
    parser.add_argument("--runs", type=int, help="runs of each system; default 5, and 9 for latency")
    parser.add_argument("--rings", type=float, default=10,
                        help="scales every flat-out workload; the targets assume the default, 10")
    parser.add_argument("--timeout", type=float, default=120, help="seconds for one run; default 120")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder; default build")
    arguments = parser.parse_args()
    names = {name for variant in VARIANTS for name in (variant.case, variant.title)}
    if unknown := (set(arguments.cases) - names) | (set(arguments.systems) - set(SYSTEMS)):
        parser.error(f"no such case or system: {', '.join(sorted(unknown))}; --help lists them")
    if arguments.rings <= 0 or arguments.timeout <= 0 or (arguments.runs is not None and arguments.runs <= 0):
        parser.error("--runs, --rings and --timeout must be above 0")
    if not (arguments.build / "bench").is_dir():
        parser.error(f"{arguments.build / 'bench'} is missing; `make bench-programs` builds it")
    return arguments


def settle_disk(folder: Path) -> None:
    """Commits the removal of the last run's files, so that the next does not pay for it."""
    fd = os.open(folder, os.O_RDONLY)
    os.fsync(fd)
    os.close(fd)


def measure(variant: Variant, systems: list[str], runs: int, settings: Settings) -> Samples:
    """The systems take turns, and each round starts with a different one."""
    samples: Samples = {system: [] for system in systems}
    for run in range(runs):
        first = run % len(systems)
        for system in systems[first:] + systems[:first]:
            settle_disk(settings.scratch)
            print(f"{variant.title} {system} {run + 1}/{runs}: ", end="", file=sys.stderr, flush=True)
            sample = on_new_stage(variant.runners[system], settings)
            print(report.figure(sample.value), variant.unit, file=sys.stderr)
            samples[system].append(sample)
    return samples


def main() -> int:
    arguments = parse_arguments()
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    build = arguments.build.resolve()
    if report.file_system(build) in ("tmpfs", "ramfs"):
        sys.exit(f"bench: {build} is in memory, and the store must be timed on a disk")
    results = []
    failed = []
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=build / "bench") as scratch:
        settings = Settings(build, Path(scratch), arguments.rings, arguments.timeout)
        for variant in VARIANTS:
            systems = [system for system in variant.runners if system in arguments.systems]
            if not systems or (arguments.cases and not {variant.case, variant.title} & set(arguments.cases)):
                continue
            try:
                results.append((variant, measure(variant, systems, arguments.runs or variant.runs, settings)))
            except BenchError as error:
                print(f"FAILED: {error}", file=sys.stderr)
                failed.append(variant.title)
    if not results and not failed:
        sys.exit("bench: none of those cases has any of those systems")
    print(report.render(results, build, arguments.rings))
    if failed:
        print(f"\n**Failed: {', '.join(failed)}.**")
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("\nbench: interrupted")
