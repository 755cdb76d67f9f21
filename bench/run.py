#!/usr/bin/env python3
"""Times tfrefit beside its peers in one run, and prints the ratios. It never changes the folder it reads."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import generate

PROJECT = Path(__file__).resolve().parent.parent
PATTERN = ["-l", "hcl", "-p", "a = lookup($A, $B, $C)", "--selector", "function_call"]


@dataclass
class Cost:
    seconds: float
    megabytes: float


def once(command: list[str], folder: Path) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(
        command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    # Each tool has exit codes of its own for findings, and all of them are small.
    if not 0 <= os.waitstatus_to_exitcode(status) <= 3:
        sys.exit(f"{' '.join(command)} crashed in {folder}")
    return Cost(seconds, usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024))


def measure(jobs: list[tuple[list[str], Path]], runs: int) -> list[Cost]:
    """The median of each command in its folder. They take turns, so that a slow spell of the machine hits them all.

    The first run only warms the file cache, unless it takes long: then it is the only one.
    """
    firsts = [once(*job) for job in jobs]
    samples: list[list[Cost]] = [[] for _ in jobs]
    for _ in range(runs):
        for job, first, costs in zip(jobs, firsts, samples, strict=True):
            costs.append(first if first.seconds > 15 else once(*job))
    return [
        Cost(statistics.median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))
        for costs in samples
    ]


def changed_copy(folder: Path, file: Path, copy: Path) -> Path:
    """A git repository with the same files, and one more resource in `file` since its last commit."""
    shutil.copytree(folder, copy, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    for arguments in (["init"], ["add", "--all"], [*identity, "commit", "--message", "base"]):
        subprocess.run(["git", *arguments], cwd=copy, check=True, capture_output=True)
    with (copy / file).open("a") as text:
        text.write('\nresource "terraform_data" "added" {}\n')
    return copy


def compare(binary: str, folder: Path, file: Path | None, runs: int, skip: list[str], scratch: Path) -> None:
    settings = scratch / "sgconfig.yml"
    settings.write_text('ruleDirs: []\nlanguageGlobs: {hcl: ["*.tf"]}\n')
    paths = sorted(folder.rglob("*.tf"), key=lambda path: (path.stat().st_size, path))
    file = file or paths[len(paths) // 2].relative_to(folder)
    commands = {
        "tfrefit check": [binary, "check"],
        "tfrefit fix FILE": [binary, "fix", "--diff", str(file)],
        "tfrefit compare, one file changed": [
            *(binary, "compare", "--base", "HEAD", "--chdir"),
            str(changed_copy(folder, file, scratch / "changed")),
        ],
        "ast-grep, one pattern": ["ast-grep", "run", "-c", str(settings), *PATTERN, "."],
        "terraform fmt -check": ["terraform", "fmt", "-check", "-recursive"],
        "tflint --recursive": ["tflint", "--recursive"],
    }
    print(f"{len(paths)} files, {sum(path.stat().st_size for path in paths) / 1e6:.1f} MB; FILE is {file}\n")
    print("| Command | Seconds | Times `check` | Peak MB |\n|---|--:|--:|--:|")
    wanted = {name: words for name, words in commands.items() if words[0] not in skip and shutil.which(words[0])}
    costs = dict(zip(wanted, measure([(command, folder) for command in wanted.values()], runs), strict=True))
    own = costs["tfrefit check"]
    for name in commands:
        if (cost := costs.get(name)) is None:
            print(f"| `{name}` | not run | | |")
            continue
        print(f"| `{name}` | {cost.seconds:.3f} | {cost.seconds / own.seconds:.2f} | {cost.megabytes:.0f} |", flush=True)


def scale(binary: str, runs: int, scratch: Path) -> None:
    print("| Ten times the | From | Seconds | Times the time | Times the memory |\n|---|--:|--:|--:|--:|")
    for name, (make, size) in generate.DIMENSIONS.items():
        folders = [generate.write(make(count), scratch / f"{make.__name__}{count}") for count in (size, size * 10)]
        small, large = measure([([binary, "fix", "--diff"], folder) for folder in folders], runs)
        ratios = f"{large.seconds / small.seconds:.1f} | {large.megabytes / small.megabytes:.1f}"
        print(f"| {name} | {size} | {small.seconds:.3f} to {large.seconds:.3f} | {ratios} |", flush=True)


def build() -> str:
    subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=PROJECT, check=True)
    return str(PROJECT / "target" / "release" / "tfrefit")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="a repository to read; by default, 4,000 generated files")
    parser.add_argument("--file", type=Path, help="the file for `fix FILE`; by default, the one of median size")
    parser.add_argument("--scaling", action="store_true", help="measure how the cost grows with the input instead")
    parser.add_argument("--skip", action="append", default=[], metavar="PEER", help="leave a peer out, such as tflint")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--bin", type=Path, help="the tfrefit to time; by default it is built")
    options = parser.parse_args()
    binary = str(options.bin.resolve()) if options.bin else build()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        if options.scaling:
            return scale(binary, options.runs, scratch)
        folder = options.folder or generate.write(generate.files(4000), scratch / "generated")
        compare(binary, folder.resolve(), options.file, options.runs, options.skip, scratch)


if __name__ == "__main__":
    main()
