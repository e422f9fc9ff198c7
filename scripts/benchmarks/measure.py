"""What the benchmarks share: building their programs and measuring one command."""

import argparse
import contextlib
import hashlib
import json
import os
import re
import resource
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).resolve().parent
RECORD = f"{os.environ['SCALER_BUILD']}/scaler-record"
REPORT = f"{os.environ['SCALER_BUILD']}/scaler-report"
MEMORY_POLL_S = 0.005


class Failed(Exception):
    """A command that gave no measurement."""


@dataclass
class Cost:
    wall_s: float
    cpu_s: float  # user and system, of the command and all that it waited for
    peak_bytes: int | None  # of the command's first process, where it was watched
    output_digest: str


def one_of(names: Collection[str]) -> Callable[[str], str]:
    """An argparse type, since `choices` refuses an empty list of positionals."""
    def checked(name: str) -> str:
        if name not in names:
            raise argparse.ArgumentTypeError(f"{name} is not one of {', '.join(names)}")
        return name
    return checked


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


@contextlib.contextmanager
def scratch_folder() -> Iterator[None]:
    """Works in a temporary folder that holds ./load and its library."""
    # So that a benchmark which is terminated still ends what it started.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        build("libunit.so", "unit.c", "-shared", "-fPIC")
        build("load", "load.c", "-pthread", "-L.", "-Wl,-rpath,$ORIGIN", "-lunit")
        yield


def build(output: str, source: str, *flags: str) -> None:
    compiler = "g++" if source.endswith(".cpp") else "gcc"
    subprocess.run([compiler, "-O2", "-o", output, SOURCES / source, *flags], check=True)


def peak_bytes_of(pid: int) -> int | None:
    found = re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 if found else None


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: list[str], limit_s: float, watch_memory: bool = False) -> Cost:
    """Watching memory polls, which takes a little CPU from the command."""
    peak = None
    cpu_before_s = children_cpu_s()
    with open("output", "w+b") as output, open("errors", "w+", errors="replace") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=errors,
                                 start_new_session=True)
        ended = os.pidfd_open(child.pid)
        try:
            while not select.select([ended], [], [], MEMORY_POLL_S if watch_memory else 1)[0]:
                if time.perf_counter() - start > limit_s:
                    raise Failed(f"no end after {limit_s:.0f} s")
                if watch_memory:
                    peak = peak_bytes_of(child.pid) or peak
            wall_s = time.perf_counter() - start
        finally:
            os.killpg(child.pid, signal.SIGKILL)
            child.wait()
            os.close(ended)
        errors.seek(0)
        if child.returncode:
            raise Failed(f"status {child.returncode}: {' '.join(errors.read(200).split())}")
        output.seek(0)
        return Cost(wall_s, children_cpu_s() - cpu_before_s, peak,
                    hashlib.file_digest(output, "sha256").hexdigest())


def calls_recorded(symbol: str | None = None) -> int:
    """In ./data: calls of one symbol, or of all."""
    profile = json.loads(subprocess.check_output([REPORT, "--json", "-i", "data"]))
    return sum(row["count"] for row in profile["calls"] if symbol in (None, row["symbol"]))
