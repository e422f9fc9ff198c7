"""What a case is made of: commands, recordings, and what the first screen must show."""

import contextlib
import os
import re
import shlex
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

COLUMNS, LINES = 80, 24
PATIENCE_S = 300
SOCKET = "server.sock"


class Wrong(Exception):
    """Scaler did not give the truth."""


class Broken(Exception):
    """The problem could not be planted, so the case says nothing of Scaler."""


@dataclass
class Case:
    name: str
    truth: str
    play: Callable[[], None]
    needs_root: bool


CASES: list[Case] = []
SCREENS: list[str] = []  # those of the case that this process plays


def case(truth: str, needs_root: bool = False) -> Callable[[Callable[[], None]], None]:
    def register(play: Callable[[], None]) -> None:
        CASES.append(Case(play.__name__.replace("_", "-"), truth, play, needs_root))
    return register


@contextlib.contextmanager
def started(command: str, log: str) -> Iterator[subprocess.Popen[bytes]]:
    """Leaves no process of the command's group behind."""
    with open(log, "wb") as output, subprocess.Popen(
            command, shell=True, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
            process_group=0) as child:
        try:
            yield child
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)


def run(command: str) -> tuple[int, str]:
    with started(command, "command.log") as child:
        return child.wait(PATIENCE_S), Path("command.log").read_text(errors="replace")


def sh(command: str) -> str:
    status, output = run(command)
    if status:
        raise Broken(f"{command}: status {status}: {output[-300:]}")
    return output


def record(arguments: str) -> None:
    sh(f"scaler-record -q {arguments}")


def compare(base: str, new: str) -> "Screen":
    record(f"--repeat 5 --baseline {shlex.quote(base)} {new}")
    return Screen("--diff")


def connect(path: str = SOCKET) -> socket.socket:
    client = socket.socket(socket.AF_UNIX)
    client.settimeout(PATIENCE_S)
    try:
        client.connect(path)
    except OSError:
        client.close()
        raise
    return client


def listens() -> bool:
    try:
        connect().close()
    except OSError:
        return False
    return True


@contextlib.contextmanager
def serving(command: str, options: str = "", ready: Callable[[], bool] = listens,
            stop: signal.Signals = signal.SIGTERM) -> Iterator[None]:
    """Records a server from its start until the block ends."""
    wrapper = shlex.quote(f"echo $$ >server.pid; exec {command}")
    with started(f"exec scaler-record -q {options} sh -c {wrapper}", "server.log") as recorder:
        deadline = time.monotonic() + PATIENCE_S
        while not ready():
            if recorder.poll() is not None or time.monotonic() > deadline:
                raise Broken(f"{command} never listened: {Path('server.log').read_text()[-300:]}")
            time.sleep(0.05)
        try:
            yield
        finally:
            os.kill(int(Path("server.pid").read_text()), stop)
            recorder.wait(PATIENCE_S)


def write_text(path: str, lines: int) -> None:
    """About 30 bytes a line, the same each time, and neither random nor regular to a compressor."""
    Path(path).write_text("".join(f"{n * n * 7919 % 100003} item {n * 31 % 977} of lot {n % 89}\n"
                                  for n in range(lines)))


class Screen:
    """What scaler-report shows before a terminal scrolls. Patterns are regular expressions."""

    def __init__(self, arguments: str = "") -> None:
        self.status, output = run(f"COLUMNS={COLUMNS} LINES={LINES} scaler-report {arguments}")
        rows = [line[at:at + COLUMNS] for line in output.splitlines()
                for at in range(0, len(line) or 1, COLUMNS)][:LINES]
        SCREENS.append("\n".join([f"$ scaler-report {arguments}", *rows, ""]))
        # The recorded command and the suggested ones are the user's words, not an answer.
        answer = re.split(r"^Next:", "\n".join(rows), flags=re.MULTILINE)[0]
        self.text = " ".join(answer.split())
        self.require(self.status not in (1, 2), "an error")

    def require(self, holds: bool, otherwise: str) -> "Screen":
        if not holds:
            raise Wrong(f"{otherwise}: {self.text}")
        return self

    def shows(self, pattern: str) -> "Screen":
        return self.require(bool(re.search(pattern, self.text)), f"no /{pattern}/")

    def lacks(self, pattern: str) -> "Screen":
        return self.require(not re.search(pattern, self.text), f"has /{pattern}/")

    def leads_with(self, pattern: str, rivals: str) -> "Screen":
        first = re.search(f"(?P<wanted>{pattern})|{rivals}", self.text)
        self.shows(pattern)
        return self.require(bool(first and first["wanted"]), f"/{rivals}/ before /{pattern}/")

    def says_slower(self) -> "Screen":
        return self.leads_with(r"(?i:\bslower\b)", r"(?i:faster|unsure|\bsame\b|cannot tell)")
