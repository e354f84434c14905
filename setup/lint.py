"""Check the named files, or all: formatting, static analysis and the direction of includes."""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# The folders of src/ whose headers each folder may include, beside its own and base.
MAY_INCLUDE = {
    "base": "",
    "batch": "",
    "codec": "",
    "net": "",
    "options": "",
    "fs": "net",
    "db": "batch",
    "format": "batch codec",
    "hive": "batch net",
    "engine": "fs",
    "jobs": "batch db options",
    "transfer": "batch codec db engine format fs hive net options",
    "tools": "batch codec db engine format fs hive jobs options transfer",
    "api": "batch engine format options tools transfer",
    "cli": "",
}


def passes(command: list[str]) -> bool:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


def includes_point_one_way(name: str) -> bool:
    if not name.startswith("src/"):
        return True
    folder = name.split("/")[1]
    used = set(re.findall(r'#include "(\w+)/', Path(name).read_text()))
    wrong = used - {folder, "base", "plugins", *MAY_INCLUDE[folder].split()}
    if wrong:
        print(f"{name}: src/{folder} may not include {', '.join(sorted(wrong))}")
    return not wrong


def tidy_command(name: str) -> list[str]:
    build = "build/sanitize" if name.startswith("tests/") else "build"
    generated = f"--extra-arg=-isystem{Path('build/generated').resolve()}"
    return ["clang-tidy", "--quiet", "-p", build, generated, name]


def is_test(name: str) -> bool:
    return name.startswith("tests/")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repair", action="store_true", help="only rewrite the formatting")
    parser.add_argument("paths", nargs="*")
    args = parser.parse_args()
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", *args.paths]
    names = [n for n in subprocess.check_output(listing, text=True).split() if Path(n).exists()]
    c_files = [name for name in names if name.endswith((".c", ".cc", ".h"))]
    python_files = [name for name in names if name.endswith(".py")]
    ruff = [sys.executable, "-m", "ruff"]

    if args.repair:
        jobs = [
            (["clang-format", "-i"], c_files),
            ([*ruff, "check", "--fix-only"], python_files),
            ([*ruff, "format"], python_files),
        ]
        return not all([passes(command + files) for command, files in jobs if files])

    jobs = [
        (["clang-format", "--dry-run", "--Werror"], c_files),
        ([*ruff, "check"], python_files),
        ([*ruff, "format", "--check"], python_files),
        ([sys.executable, "-m", "mypy"], [name for name in python_files if not is_test(name)]),
    ]
    commands = [command + files for command, files in jobs if files]
    commands += [tidy_command(name) for name in c_files if not name.endswith(".h")]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = [*pool.map(passes, commands), *map(includes_point_one_way, c_files)]
    print(f"lint: {len(c_files) + len(python_files)} files, {results.count(False)} checks failed")
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())
