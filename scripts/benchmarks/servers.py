"""A server's throughput under each tool, as a ratio to the server alone.

One copy of the server runs under each tool, on loopback, and they take short bursts of load in
turns, so that all meet the same machine. A cell is the median of the rounds' ratios.

With --cpu the server alone and the recorded one share a CPU and take their load at once, and the
measure is requests for each second of CPU time, which a busy machine hardly moves.
"""

import argparse
import contextlib
import os
import random
import re
import signal
import socket
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from measure import RECORD, Failed, one_of, positive, scratch_folder

HOST = "127.0.0.1"
PATIENCE_S = 30
REDIS_BURST = 40000
NGINX_BURST_S = 1
TOOLS: dict[str, list[str]] = {
    "alone": [],
    "scaler": [RECORD, "-q", "--"],
    "paused": [RECORD, "-q", "--paused", "--"],
    "request": [RECORD, "-q", "--request", "{span}", "--"],
    "perf": ["perf", "record", "-q", "--no-bpf-event", "-B", "-N", "-o", "perf.data", "--"],
}
NGINX = """daemon off; pid nginx.pid; events {{}}
http {{
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .; access_log access.log; keepalive_requests 1000000;
    server {{ listen {host}:{port}; location / {{ empty_gif; }} }}
}}
"""


@dataclass
class Server:
    span: str
    command: Callable[[Path, int], list[str]]
    burst: Callable[[int], float]  # gives requests a second
    requests: Callable[[float], float]  # in a burst at that rate


def redis_command(_folder: Path, port: int) -> list[str]:
    return ["redis-server", "--bind", HOST, "--port", str(port), "--save", ""]


def nginx_command(folder: Path, port: int) -> list[str]:
    (folder / "nginx.conf").write_text(NGINX.format(host=HOST, port=port))
    return ["/usr/sbin/nginx", "-p", str(folder), "-c", "nginx.conf", "-e", "error.log"]


def rate(pattern: str, *command: str) -> float:
    output = subprocess.check_output(command, text=True, timeout=PATIENCE_S)
    found = re.search(pattern, output)
    if not found:
        raise Failed(f"{command[0]} gave no rate: {output}")
    return float(found[1])


def redis_burst(port: int) -> float:
    # redis-benchmark times in whole milliseconds.
    return rate(r'"SET","([\d.]+)"', "redis-benchmark", "-h", HOST, "-p", str(port), "--csv",
                "-t", "set", "-r", "10000", "-c", "50", "-n", str(REDIS_BURST))


def nginx_burst(port: int) -> float:
    return rate(r"Requests/sec:\s+([\d.]+)", "wrk", "-t1", "-c50", f"-d{NGINX_BURST_S}s",
                f"http://{HOST}:{port}/")


SERVERS = {
    "redis": Server("read,write*", redis_command, redis_burst, lambda _: REDIS_BURST),
    "nginx": Server("recv,write", nginx_command, nginx_burst, lambda rate: rate * NGINX_BURST_S),
}


def await_port(child: subprocess.Popen[bytes], port: int) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while child.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex((HOST, port)) == 0:
                return
        time.sleep(0.02)
    raise Failed(f"{child.args!r} never listened")


@contextlib.contextmanager
def running(name: str, tool: str) -> Iterator[tuple[int, int]]:
    """Gives the port and the first process."""
    server, folder = SERVERS[name], Path(f"{name}-{tool}").resolve()
    folder.mkdir()
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        port = probe.getsockname()[1]
    command = [word.format(span=server.span) for word in TOOLS[tool]] + server.command(folder, port)
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                          process_group=0) as child:
        try:
            await_port(child, port)
            yield port, child.pid
        finally:
            os.killpg(child.pid, signal.SIGKILL)


def compare(name: str, rounds: int) -> dict[str, list[float]]:
    rates: dict[str, list[float]] = {tool: [] for tool in TOOLS}
    with contextlib.ExitStack() as stack:
        ports = {tool: stack.enter_context(running(name, tool))[0] for tool in TOOLS}
        for _ in range(rounds):
            for tool in random.sample(list(TOOLS), len(TOOLS)):
                rates[tool].append(SERVERS[name].burst(ports[tool]))
    return rates


def cpu_seconds(pid: int) -> list[float]:
    """Of the process, and then of each of its descendants."""
    threads = list(Path(f"/proc/{pid}/task").iterdir())
    own = sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9
    return [own, *(seconds for thread in threads
                   for child in (thread / "children").read_text().split()
                   for seconds in cpu_seconds(int(child)))]


def compare_cpu(name: str, rounds: int) -> dict[str, list[float]]:
    server, cpus = SERVERS[name], os.sched_getaffinity(0)
    rates: dict[str, list[float]] = {"alone": [], "server": [], "with recorder": []}

    def serve(port: int, pid: int) -> tuple[float, float]:
        before = cpu_seconds(pid)
        requests = server.requests(server.burst(port))
        used = [now - then for now, then in zip(cpu_seconds(pid), before)]
        return requests / sum(used), requests / sum(used[1:] or used)

    with contextlib.ExitStack() as stack, ThreadPoolExecutor() as pool:
        os.sched_setaffinity(0, [max(cpus)])
        sides = [stack.enter_context(running(name, tool)) for tool in ("alone", "scaler")]
        stack.callback(os.sched_setaffinity, 0, cpus)
        os.sched_setaffinity(0, cpus - {max(cpus)} or cpus)
        for _ in range(rounds):
            alone, recorded = pool.map(serve, *zip(*sides))
            for side, rate_of in zip(rates, (alone[0], recorded[1], recorded[0])):
                rates[side].append(rate_of)
    return rates


def describe(rates: list[float], alone: list[float]) -> str:
    ratios = [rate / base for rate, base in zip(rates, alone)]
    low, middle, high = statistics.quantiles(ratios, n=4) if len(ratios) > 1 else ratios * 3
    return f"{middle:.2f} ({low:.2f} to {high:.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench servers", description=__doc__)
    parser.add_argument("servers", nargs="*", type=one_of(SERVERS), help=", ".join(SERVERS))
    parser.add_argument("--rounds", type=positive, default=21)
    parser.add_argument("--cpu", action="store_true", help="requests for each second of CPU time")
    options = parser.parse_args()
    tools = ["server", "with recorder"] if options.cpu else list(TOOLS)[1:]
    print("Medians, with quartiles.\n")
    print(f"| Server | Requests a second | {' | '.join(tools)} |\n{'|---' * (len(tools) + 2)}|")
    with scratch_folder():
        for name in options.servers or SERVERS:
            rates = (compare_cpu if options.cpu else compare)(name, options.rounds)
            cells = [describe(rates[tool], rates["alone"]) for tool in tools]
            print(f"| {name} | {statistics.median(rates['alone']):,.0f} | {' | '.join(cells)} |",
                  flush=True)


if __name__ == "__main__":
    main()
