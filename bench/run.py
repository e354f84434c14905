"""Time Ladle beside its floors and peers."""

import argparse
import importlib
import signal
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

import publish
import results
from harness import PROGRAMS, Bench, Settings

# Suites that share servers stand together. `files` is last, as Spark's JVM stays to the end.
SUITES = [
    *("shapes", "formats", "size", "exports", "incremental", "delay", "library", "odbc"),
    *("s3", "hdfs", "hive", "yarn", "databases", "tables", "merge", "encoders", "files"),
]
SLOW_TO_START = ("hive", "yarn", "files")
QUICK_SCALE = 0.05
FULL, TRIAL = PROGRAMS / "results.json", PROGRAMS / "trial.json"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    add("--only", default="", metavar="REGEX", help="the rows whose names match")
    add(
        "--quick",
        action="store_true",
        help=f"small tables, one turn, no {', '.join(SLOW_TO_START)}",
    )
    add("--scale", type=float, default=1, help="multiplies the tables' rows")
    add("--turns", type=int, default=3, help="runs of each contender")
    add("--no-peers", action="store_true")
    add("--publish", action="store_true", help=f"run nothing; write {FULL.name} into the manual")
    args = parser.parse_args()
    if unknown := set(args.suites) - set(SUITES):
        parser.error(f"there is no suite {unknown.pop()}")
    if args.publish and (args.suites or args.only or args.quick):
        parser.error("--publish runs nothing, and writes all rows")
    if args.quick:
        args.scale, args.turns = args.scale * QUICK_SCALE, 1
    usual = [name for name in SUITES if not (args.quick and name in SLOW_TO_START)]
    args.suites = sorted(set(args.suites or usual), key=SUITES.index)
    return args


def measure(suites: list[str], settings: Settings) -> results.Suites:
    with tempfile.TemporaryDirectory(prefix="ladle-bench-") as folder:
        bench = Bench(Path(folder), settings)
        try:
            for name in suites:
                start, suite = time.monotonic(), importlib.import_module(f"suite_{name}")
                bench.begin(name, getattr(suite, "SERVERS", ()))
                with bench.attempt(f"the rest of {name}"):
                    suite.run(bench)
                if name in bench.measured:
                    print(f"== {name} took {time.monotonic() - start:.0f} s\n", flush=True)
        finally:
            bench.stop_services()
    return bench.measured


def main() -> int:
    args = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stops the servers too
    if args.publish:
        stored = results.load(FULL)
        if missing := [name for name in SUITES if not stored.get(name)]:
            sys.exit(f"{FULL} lacks some suites; first run: make bench B='{' '.join(missing)}'")
        suites = {name: stored[name] for name in SUITES}
        publish.write(suites)
    else:
        is_full = args.scale == 1 and not args.no_peers
        path = FULL if is_full else TRIAL
        suites = measure(
            args.suites, Settings(args.scale, args.turns, not args.no_peers, args.only, path)
        )
        if not suites:
            sys.exit(f"no row matches {args.only}")
        print(f"The results are in {path}.")
    for row, ratio in results.worst(suites, 5):
        print(f"{ratio.excess:5.2f}x its target: {row.what}: {ratio.name} {ratio.value:.2f}")
    failed = [row.what for rows in suites.values() for row in rows.values() if row.failure]
    for what in failed:
        print(f"failed: {what}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
