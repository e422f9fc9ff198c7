"""Each server is joined and left many times under load, beside a twin that never is.

The two share one CPU and take the same requests in turns. Speed is the server's CPU time over its
twin's; the change is that ratio after the joins over the same before them.
"""

import contextlib
import os
import pwd
import re
import signal
import socket
import statistics
import struct
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from io import BufferedRWPair
from pathlib import Path
from threading import Event
from typing import Any

from measure import Failed, calls_recorded
from servers import HOST, PATIENCE_S, await_port, nginx_command, redis_command

SOURCES = Path(__file__).resolve().parent
MOST_CHANGE = 0.02
MOST_STOP_MS = 50
ROUNDS = 101
ROUND_NS = 15_000_000  # of the twin's CPU time
PIPELINE = 50
LOAD_GAP_S = 0.005


@dataclass
class Server:
    command: Callable[[Path, int], list[str]]
    ask: Callable[[BufferedRWPair], bool]  # whether the answer was right
    greet: Callable[[BufferedRWPair], bool] = lambda _: True


def send(stream: BufferedRWPair, request: bytes) -> None:
    stream.write(request)
    stream.flush()


def ask_nginx(stream: BufferedRWPair) -> bool:
    send(stream, b"GET / HTTP/1.1\r\nHost: x\r\n\r\n" * PIPELINE)
    right = True
    for _ in range(PIPELINE):
        right &= stream.readline() == b"HTTP/1.1 200 OK\r\n"
        while stream.readline().strip():
            continue
        right &= stream.read(43).startswith(b"GIF89a")
    return right


def ask_redis(stream: BufferedRWPair) -> bool:
    send(stream, b"SET key value\r\nGET key\r\n" * PIPELINE)
    wanted = b"+OK\r\n$5\r\nvalue\r\n" * PIPELINE
    return stream.read(len(wanted)) == wanted


def ask_line(stream: BufferedRWPair) -> bool:
    send(stream, b"100\n")
    return stream.readline() == b"4950\n"


def postgres_replies(stream: BufferedRWPair) -> dict[bytes, bytes]:
    """The messages up to the one that says that it is ready, by kind."""
    replies: dict[bytes, bytes] = {}
    while b"Z" not in replies and len(header := stream.read(5)) == 5:
        replies[header[:1]] = stream.read(int.from_bytes(header[1:]) - 4)
    return replies


def greet_postgres(stream: BufferedRWPair) -> bool:
    words = b"user\0bench\0database\0postgres\0\0"
    send(stream, struct.pack(">IHH", len(words) + 8, 3, 0) + words)
    return b"Z" in postgres_replies(stream)


def ask_postgres(stream: BufferedRWPair) -> bool:
    query = b"select count(distinct n::text) from generate_series(1, 500) n\0"
    send(stream, b"Q" + struct.pack(">I", len(query) + 4) + query)
    return postgres_replies(stream).get(b"D", b"").endswith(b"500")


def unprivileged() -> dict[str, Any]:
    nobody = pwd.getpwnam("nobody")
    return {} if os.geteuid() else {"user": nobody.pw_uid, "group": nobody.pw_gid}


def postgres_command(folder: Path, port: int) -> list[str]:
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    subprocess.run([programs / "initdb", "--no-sync", "-U", "bench", "-A", "trust", "data"],
                   cwd=folder, check=True, stdout=subprocess.DEVNULL, **unprivileged())
    return [f"{programs}/postgres", "-D", "data", "-h", HOST, "-p", str(port), "-k", "",
            "-c", "shared_buffers=16MB"]


SERVERS = {
    "nginx": Server(nginx_command, ask_nginx),
    "redis": Server(redis_command, ask_redis),
    "postgres": Server(postgres_command, ask_postgres, greet_postgres),
    "python": Server(lambda _, port: ["/usr/bin/python3", f"{SOURCES}/sums.py", HOST, str(port)],
                     ask_line),
    "java": Server(lambda _, port: ["java", f"{SOURCES}/Sums.java", HOST, str(port)], ask_line),
}


@dataclass
class Running:
    server: Server
    pid: int
    port: int

    @contextlib.contextmanager
    def connect(self) -> Iterator[BufferedRWPair]:
        """Waits for a server that listens before it is ready."""
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            with socket.create_connection((HOST, self.port), PATIENCE_S) as connection, \
                    connection.makefile("rwb") as stream:
                if self.server.greet(stream):
                    yield stream
                    return
            time.sleep(0.1)
        raise Failed("the server never became ready")


def cpu_ns(pid: int) -> int:
    """Of a process and its children."""
    total = 0
    for task in Path(f"/proc/{pid}/task").glob("*"):
        with contextlib.suppress(OSError):
            total += int((task / "schedstat").read_text().split()[0])
            total += sum(cpu_ns(int(child)) for child in (task / "children").read_text().split())
    return total


@contextlib.contextmanager
def running(name: str, role: str) -> Iterator[Running]:
    folder = Path(f"{name}-{role}").resolve()
    folder.mkdir()
    folder.chmod(0o777)
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        port = probe.getsockname()[1]
    command = ["taskset", "-c", str(max(os.sched_getaffinity(0))),
               *SERVERS[name].command(folder, port)]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL, process_group=0,
                          **unprivileged() if name == "postgres" else {}) as child:
        try:
            await_port(child, port)
            yield Running(SERVERS[name], child.pid, port)
        finally:
            os.killpg(child.pid, signal.SIGQUIT if name == "postgres" else signal.SIGKILL)


def cost_ratio(pair: list[tuple[Running, BufferedRWPair]]) -> float:
    ratios, turns = [], 10
    for _ in range(ROUNDS):
        before = [cpu_ns(one.pid) for one, _ in pair]
        for turn in range(turns):
            for one, stream in pair[::1 if turn % 2 else -1]:
                if not one.server.ask(stream):
                    raise Failed("a wrong answer")
        own, twins = (cpu_ns(one.pid) - was for (one, _), was in zip(pair, before))
        ratios.append(own / twins)
        turns = max(2, turns * ROUND_NS // twins)
    return statistics.median(ratios)


def load(pair: list[tuple[Running, BufferedRWPair]], done: Event) -> list[bool]:
    """Whether each answer of the first server was right. Now and then it uses a new connection."""
    answers: list[bool] = []
    while not done.wait(LOAD_GAP_S):
        for one, stream in pair[::-1]:
            with one.connect() if len(answers) % 50 == 0 else contextlib.nullcontext(stream) as way:
                right = one.server.ask(way)
        answers.append(right)
    return answers


def join(recorder: Path, pid: int) -> tuple[float, float]:
    """Gives the longest stop, and how much of it was said to be a wait for a CPU; in ms."""
    done = subprocess.run([recorder, "-o", "data", "-p", str(pid), "--inject", "--duration=200ms"],
                          text=True, stderr=subprocess.PIPE, timeout=PATIENCE_S)
    stop = re.search(r"longest stop of a thread was ([\d.]+) ms(?:, of which ([\d.]+))?",
                     done.stderr)
    if done.returncode or not stop or not calls_recorded():
        raise Failed(f"no calls were recorded: {done.stderr}")
    return float(stop[1]), float(stop[2] or 0)


def try_server(name: str, recorder: Path, joins: int) -> bool:
    with running(name, "joined") as own, running(name, "twin") as twin, \
            own.connect() as own_stream, twin.connect() as twin_stream, \
            ThreadPoolExecutor() as threads:
        pair, done = [(own, own_stream), (twin, twin_stream)], Event()
        cost_ratio(pair)  # to warm up
        before = cost_ratio(pair)
        loading = threads.submit(load, pair, done)
        try:
            stops = [join(recorder, own.pid) for _ in range(joins)]
        finally:
            done.set()
        answers = loading.result()
        change = cost_ratio(pair) / before - 1
    held = [stop for stop, _ in stops]
    unqueued = max(stop - queued for stop, queued in stops)
    print(f"| {name} | {len(answers):,} | {answers.count(False)} | "
          f"{statistics.median(held):.1f} ms | {max(held):.1f} ms | {unqueued:.1f} ms | "
          f"{change:+.1%} |", flush=True)
    return all(answers) and unqueued <= MOST_STOP_MS and change <= MOST_CHANGE


def try_all(names: list[str], recorder: Path, joins: int) -> bool:
    print("| Server | Requests | Failed | Median stop | Longest | Less waiting for a CPU "
          "| CPU time once left |\n" + "|---" * 7 + "|")
    return all([try_server(name, recorder, joins) for name in names])
