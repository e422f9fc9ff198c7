"""Records redis-server for a long time under --max-size, with a steady load on loopback.

The status is 1 if the folder ever passed its bound, a total is wrong, a view does not open, or the
memory of the recorder or the server grew from the second quarter of the run to the last.
"""

import argparse
import contextlib
import json
import os
import re
import socket
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

import servers
from measure import RECORD, REPORT, positive, scratch_folder

MIB = 1 << 20
BURSTS_A_SECOND = 50
KEYS = 1000
GROWTH_MAX = 1.1
VIEWS = ["--calls", "--functions", "--threads", "--vs-perf", "--flow", "--overview", "--waits",
         "--scaling", "--tail", "--freezes"]
DATA = Path("redis-soak/scaler.data")


@dataclass
class Watch:
    requests: int = 0
    most_bytes: int = 0
    memory: dict[str, list[int]] = field(default_factory=dict)  # each second, by process


def status_of(pid: int, key: str) -> int:
    found = re.search(rf"{key}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert found
    return int(found[1])


def folder_bytes() -> int:
    size = 0
    for entry in os.scandir(DATA):
        with contextlib.suppress(FileNotFoundError):
            size += entry.stat().st_size
    return size


def load(port: int, seconds: int, rate: int) -> Watch:
    watch = Watch(requests=1)
    with socket.create_connection((servers.HOST, port)) as client:
        client.sendall(b"INFO server\r\n")
        server = int(re.findall(rb"process_id:(\d+)", client.recv(65536))[0])
        pids = {"server": server, "recorder": status_of(server, "PPid")}
        start = time.monotonic()
        bursts = 0
        while (elapsed := time.monotonic() - start) < seconds:
            for _ in range(rate // BURSTS_A_SECOND):
                watch.requests += 1
                client.sendall(b"INCR key%d\r\n" % (watch.requests % KEYS))
                client.recv(64)
            watch.most_bytes = max(watch.most_bytes, folder_bytes())
            for name, pid in pids.items():
                if len(watch.memory.setdefault(name, [])) <= elapsed:
                    watch.memory[name].append(status_of(pid, "VmRSS") * 1024)
            bursts += 1
            time.sleep(max(0, start + bursts / BURSTS_A_SECOND - time.monotonic()))
    return watch


def check(passed: bool, text: str) -> bool:
    print(f"{'ok  ' if passed else 'FAIL'} {text}")
    return passed


def check_memory(name: str, sizes: list[int]) -> bool:
    peaks = [max(sizes[len(sizes) * i // 4:len(sizes) * (i + 1) // 4]) for i in range(4)]
    return check(peaks[3] <= GROWTH_MAX * peaks[1], f"{name}'s peak memory in each quarter: " +
                 ", ".join(f"{peak / MIB:.1f}" for peak in peaks) + " MiB")


def judge(watch: Watch, bound: int) -> bool:
    profile = json.loads(subprocess.check_output([REPORT, "-i", DATA, "--json"]))
    writes = sum(row["count"] for row in profile["calls"]
                 if (row["caller"], row["symbol"]) == ("redis-server", "write"))
    run = profile["run"]
    broken = [view for view in VIEWS
              if subprocess.call([REPORT, "-i", DATA, view], stdout=subprocess.DEVNULL)]
    return all([
        check(watch.most_bytes <= bound,
              f"the folder held at most {watch.most_bytes / MIB:.2f} of {bound / MIB:.0f} MiB"),
        check(run["complete"] and run["folded_ns"] > 0,
              f"{run['folded_ns'] / 1e9:.0f} of {run['wall_ns'] / 1e9:.0f} s were folded"),
        check(writes == watch.requests, f"{writes:,} writes for {watch.requests:,} replies"),
        check(not broken, f"views that do not open: {', '.join(broken) or 'none'}"),
        *(check_memory(name, sizes) for name, sizes in watch.memory.items())])


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench soak", description=__doc__)
    parser.add_argument("--seconds", type=positive, default=1200)
    parser.add_argument("--rate", type=positive, default=2000, help="requests a second, at most")
    parser.add_argument("--mib", type=positive, default=8, help="the --max-size")
    options = parser.parse_args()
    servers.TOOLS["soak"] = [RECORD, "-q", f"--max-size={options.mib}M", "--request={span}", "--"]
    with scratch_folder(), servers.running("redis", "soak") as (port, _):
        watch = load(port, options.seconds, options.rate)
        subprocess.run([RECORD, "--stop", "-o", DATA], check=True)
        sys.exit(not judge(watch, options.mib * MIB))


if __name__ == "__main__":
    main()
