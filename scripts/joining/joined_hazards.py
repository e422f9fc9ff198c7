"""Each program of tests/hazards must behave as it does alone, joined in two ways.

It is joined and left over and over for as long as it lasts, and must give its expected output.
Most end in milliseconds, so each is also held before main() while it is joined, and must then give
what it gives when it is only held.
"""

import contextlib
import os
import shlex
import signal
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SOURCES = Path(__file__).resolve().parent
CASES = sorted(path.parent for path in SOURCES.parents[1].glob("tests/hazards/*/expected"))
PATIENCE_S = 120
SKIP_STATUS = 77
MOST_JOINS = 20
COUNTS_ALLOCATIONS = "own-malloc"  # those before main(), and dlopen() makes some


@contextlib.contextmanager
def started(case: Path, **options: Any) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen("./main", cwd=case.name, stdin=subprocess.DEVNULL, text=True,
                          errors="replace", stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                          start_new_session=True, **options) as child:
        try:
            yield child
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)


def transcript(child: subprocess.Popen[str]) -> list[str]:
    lines, status = child.communicate(timeout=PATIENCE_S)[0].splitlines(), child.returncode
    return [*lines, f"signal {-status}" if status < 0 else f"exit {status}"]


def start_recorder(recorder: Path, case: Path, pid: int, *flags: str) -> subprocess.Popen[str]:
    options = shlex.split((case / "options").read_text()) if (case / "options").exists() else []
    options = [option for option in options if option != "--wait-all"]
    return subprocess.Popen([recorder, "-p", str(pid), "--inject", *options, *flags], text=True,
                            stderr=subprocess.PIPE)


def run_held(case: Path, recorder: Path | None) -> tuple[list[str], bool]:
    """Also gives whether it was joined. A program without glibc is not held."""
    gate, theirs = socket.socketpair()
    variables = {**os.environ, "LD_PRELOAD": f"{Path.cwd()}/gate.so", "GATE": str(theirs.fileno())}
    with gate, theirs, started(case, env=variables, pass_fds=[theirs.fileno()]) as child, \
            contextlib.ExitStack() as stack:
        theirs.close()
        said = ""
        if gate.recv(1) and recorder:
            recording = stack.enter_context(start_recorder(recorder, case, child.pid))
            stack.callback(recording.terminate)
            said = recording.stderr.readline() if recording.stderr else ""
        gate.close()
        lines = transcript(child)
    return lines, ": joined " in said


def run_part_way(case: Path, recorder: Path) -> tuple[list[str], int]:
    joins = 0
    with started(case) as child:
        while child.poll() is None and joins < MOST_JOINS:
            said = start_recorder(recorder, case, child.pid, "--duration=20ms").communicate()[1]
            if ": joined " not in said:
                break
            joins += 1
        return transcript(child), joins


def try_case(case: Path, recorder: Path) -> bool:
    late, joins = run_part_way(case, recorder)
    alone, _ = run_held(case, None)
    early, joined = run_held(case, None if case.name == COUNTS_ALLOCATIONS else recorder)
    wrong = [lines for lines, wanted in ((late, (case / "expected").read_text().splitlines()),
                                         (early, alone)) if lines != wanted]
    print(f"| {case.name} | {joins} | {'yes' if joined else 'no'} | {wrong or 'right'} |",
          flush=True)
    return not wrong


def try_all(cases: list[Path], recorder: Path) -> bool:
    subprocess.run(["gcc", "-O2", "-shared", "-fPIC", "-o", "gate.so", SOURCES / "gate.c"],
                   check=True)
    print("\n| Hazard | Joins part-way | Joined before main | Output |\n|---|---|---|---|")
    passed = True
    for case in cases:
        os.mkdir(case.name)
        built = subprocess.run([case / "build"], cwd=case.name, capture_output=True)
        if built.returncode != SKIP_STATUS:
            built.check_returncode()
            passed &= try_case(case, recorder)
    return passed
