"""Run plait beside its peers on one thread. Prints Markdown, and writes JSON to WORK/results.

Keep the machine idle meanwhile: times are wall clock.
"""

import argparse
import importlib
import sys
from datetime import UTC, datetime
from pathlib import Path

from benchmarks import machine, suites
from benchmarks.inputs import Inputs
from benchmarks.publishing import publish
from benchmarks.report import Report, Unavailable, progress
from benchmarks.workspace import Workspace


def existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).absolute()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"{', '.join(suites.NAMES)} (default: all)")
    add("--work", type=Path, required=True, metavar="DIR", help="folder for caches, databases and results")
    add(
        "--corpus",
        type=existing,
        metavar="FILE",
        help="JSON Lines of id, title and text (default: build one)",
    )
    add("--data", type=existing, metavar="DIR", help="folder with queries/*.txt and eval/NAME/")
    add("--java", type=existing, metavar="FILE", help="`java` of a JDK 21 or later (default: find or fetch)")
    add("--lucene-jar", type=existing, metavar="FILE", help="Lucene 10 with its analyzers (default: fetch)")
    add("--rebuild", action="store_true", help="make afresh everything cached that these suites use")
    add("--docs", action="store_true", help="then write the latest results into docs/benchmarks.md and its chart")
    add("--strict", action="store_true", help="exit with 1 if a target is missed or a suite is skipped")
    arguments = parser.parse_args()
    for name in arguments.suites:
        if name not in suites.NAMES:
            parser.error(f"there is no suite {name!r}; choose from {', '.join(suites.NAMES)}")
    return arguments


def run_suite(name: str, inputs: Inputs) -> bool:
    """Run, print and save one suite. True if it ran to its end and met every target."""
    progress(f"running the {name} suite")
    report, skipped = Report(), None
    try:
        with machine.running_on(machine.TIMED_CORE):
            importlib.import_module(f"benchmarks.suites.{name}").run(inputs, report)
    except (Unavailable, ModuleNotFoundError) as reason:
        skipped = str(reason)
        report.note(f"Skipped: {reason}.")
    print(f"\n## {name}\n\n{report.markdown()}", flush=True)
    record = {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "machine": machine.describe(),
        "command": sys.argv[1:],
        "skipped": skipped,
        "figures": report.figures,
        "targets": report.targets,
        "markdown": report.markdown(),
    }
    progress(f"wrote {inputs.work.save(name, record)}")
    return not skipped and all(target["met"] for target in report.targets)


def main() -> int:
    arguments = parse_arguments()
    work = Workspace(arguments.work.absolute(), arguments.rebuild)
    inputs = Inputs(work, arguments.corpus, arguments.data, arguments.java, arguments.lucene_jar)
    print(f"# plait benchmarks\n\n{machine.describe()}.", flush=True)
    passed = [run_suite(name, inputs) for name in arguments.suites or suites.NAMES]
    if arguments.docs:
        publish(work.root / "results")
    return int(arguments.strict and not all(passed))


if __name__ == "__main__":
    sys.exit(main())
