"""Time Ladle beside its floors and peers."""

import argparse
import importlib
import sys
from contextlib import ExitStack
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "tests"))

from harness import Bench  # noqa: E402


def main() -> None:
    suites = sorted(path.stem.removeprefix("suite_") for path in HERE.glob("suite_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=suites, help=", ".join(suites))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the tables' rows")
    parser.add_argument("--turns", type=int, default=3, help="runs of each contender")
    parser.add_argument("--no-peers", action="store_true", help="leave out the import peers")
    args = parser.parse_args()
    with ExitStack() as stack:
        bench = Bench(stack, args.scale, args.turns, not args.no_peers)
        for name in args.suites:
            importlib.import_module(f"suite_{name}").run(bench)


if __name__ == "__main__":
    main()
