"""Plays each case in a process and a folder of its own, and prints the score."""

import argparse
import contextlib
import fnmatch
import importlib
import multiprocessing
import os
import pwd
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from stage import CASES, SCREENS, Broken, Case, Wrong

FAMILIES = ["databases", "caches", "web", "builds", "runtimes", "commands"]
EXCERPT = 400


def become_nobody(folder: str) -> None:
    nobody = pwd.getpwnam("nobody")
    os.chown(folder, nobody.pw_uid, nobody.pw_gid)
    os.setgroups([])
    os.setgid(nobody.pw_gid)
    os.setuid(nobody.pw_uid)


def play(index: int, folder: str, tools: Path) -> tuple[str, str, list[str]]:
    """Gives the outcome, its reason and the screens."""
    case = CASES[index]
    if os.geteuid() == 0 and not case.needs_root:
        become_nobody(folder)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(PATH=f"{tools}:/usr/bin:/usr/sbin", HOME=folder, LC_ALL="C.UTF-8")
    try:
        if not os.access(tools / "scaler-record", os.X_OK):
            raise Broken(f"user {os.geteuid()} cannot run {tools}/scaler-record")
        case.play()
    except Wrong as reason:
        return "wrong", str(reason), SCREENS
    except (Broken, OSError, subprocess.TimeoutExpired) as reason:
        return "broken", str(reason), SCREENS
    return "right", "", SCREENS


def judge(case: Case, tools: Path, kept: Path | None) -> str:
    start = time.monotonic()
    if case.needs_root and os.geteuid():
        print(f"skipped {case.name}: it needs root")
        return "skipped"
    with tempfile.TemporaryDirectory(prefix="score") as folder, \
            ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as player:
        outcome, reason, screens = player.submit(play, CASES.index(case), folder, tools).result()
    print(f"{outcome:7} {case.name} ({time.monotonic() - start:.0f} s)", flush=True)
    if reason:
        print(f"        truth: {case.truth}\n        {' '.join(reason.split())[:EXCERPT]}",
              flush=True)
    if kept:
        kept.mkdir(parents=True, exist_ok=True)
        (kept / f"{case.name}.txt").write_text("\n".join(screens))
    return outcome


def main() -> int:
    for family in FAMILIES:
        importlib.import_module(family)
    parser = argparse.ArgumentParser(prog="scripts/score")
    parser.add_argument("cases", nargs="*", default=["*"])
    parser.add_argument("--tools", type=Path, default=os.environ["SCALER_BUILD"])
    parser.add_argument("--screens", type=Path)
    parser.add_argument("--list", action="store_true")
    options = parser.parse_args()
    for pattern in options.cases:
        if not fnmatch.filter([case.name for case in CASES], pattern):
            parser.error(f"no case is named {pattern}; try --list")
    chosen = [case for case in CASES
              if any(fnmatch.fnmatch(case.name, pattern) for pattern in options.cases)]
    if options.list:
        print("\n".join(f"{case.name:18} {case.truth}" for case in chosen))
        return 0
    outcomes = [judge(case, options.tools.resolve(), options.screens) for case in chosen]
    right, wrong, broken = (outcomes.count(kind) for kind in ("right", "wrong", "broken"))
    print(f"\n{right} of {right + wrong} right" + (f"; {broken} did not run" if broken else ""))
    return int(wrong + broken > 0)


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        sys.exit(main())
    sys.exit(130)
