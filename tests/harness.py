"""Running Scaler's commands, and the programs that they record, from a test."""

import contextlib
import json
import os
import select
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

TOP = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("SCALER_BUILD", TOP / "build")).resolve()
PROGRAMS = TOP / "tests" / "programs"
RECORD = BUILD / "scaler-record"
REPORT = BUILD / "scaler-report"
LIVE = BUILD / "scaler-top"
TIMEOUT_S = 60
SKIP_STATUS = 77
NOBODY = 65534


@contextlib.contextmanager
def started(command, cwd, **options):
    """Yields a Popen in a process group of its own, of which nothing outlives the block."""
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
               "text": True, "errors": "replace", **options}
    with subprocess.Popen([str(word) for word in command], cwd=cwd, start_new_session=True,
                          **options) as child:
        try:
            yield child
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)


def run(command, cwd, status=0, input=None, timeout=TIMEOUT_S, **options):
    """Runs a command to its end, which must be `status` unless that is None."""
    if input is not None:
        options["stdin"] = subprocess.PIPE
    with started(command, cwd, **options) as child:
        out, err = child.communicate(input, timeout)
    assert status in (None, child.returncode), f"{child.args} ended with {child.returncode}: {err}"
    return subprocess.CompletedProcess(child.args, child.returncode, out, err)


def line_of(source, mark):
    """The number of the line of a file in tests/programs/ that ends in the comment /* MARK */."""
    lines = (PROGRAMS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"/* {mark} */"))


def announced_pid(child):
    """Waits for the actor's `announce`, and gives its process id."""
    assert select.select([child.stdout], [], [], TIMEOUT_S)[0], "the program never started"
    return int(child.stdout.readline().removeprefix("pid "))


def wait_until(condition, what):
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.02)


class Profile(dict):
    """What scaler-report --json printed."""

    def counts(self):
        """Calls by (caller, callee, symbol)."""
        counts = Counter()
        for row in self["calls"]:
            counts[row["caller"], row["callee"], row["symbol"]] += row["count"]
        return counts

    def count(self, symbol):
        """Calls of a symbol, from every caller."""
        return sum(row["count"] for row in self["calls"] if row["symbol"] == symbol)

    def call(self, symbol, caller="main"):
        rows = [row for row in self["calls"] if (row["caller"], row["symbol"]) == (caller, symbol)]
        assert len(rows) == 1, f"{len(rows)} rows for {caller} calling {symbol}"
        return rows[0]

    def component(self, name):
        return {row["name"]: row for row in self["components"]}[name]

    def warns(self, *words):
        """Whether some warning holds one of the words."""
        return any(word.lower() in line.lower() for line in self["warnings"] for word in words)


def own_findings(result):
    """Other tests take the CPU too, and that is a true finding of its own."""
    return [finding for finding in result["findings"] if finding["cause"] != "cpu-contention"]


def read_profile(cwd, *arguments):
    return Profile(json.loads(run([REPORT, "--json", *arguments], cwd).stdout))


def compile_source(cwd, output, source, *flags):
    """Builds a program, or a library if `output` ends in .so, that finds libraries beside it.

    `source` is a file name under tests/programs/, or C text.
    """
    if source.endswith((".c", ".cpp")):
        path = PROGRAMS / source
    else:
        path = cwd / f"{output}.c"
        path.write_text(source)
    compiler = "g++" if path.suffix == ".cpp" else "gcc"
    kind = ["-shared", "-fPIC"] if output.endswith(".so") else []
    run([compiler, "-O1", "-g", "-pthread", *kind, "-o", output, path, "-L.",
         "-Wl,-rpath,$ORIGIN", *flags], cwd)
    return cwd / output
