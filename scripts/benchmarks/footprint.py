"""What a recording takes besides time, and what reading it takes beside perf report.

For each workload of scripts/bench: the program's peak memory alone and recorded, what is written
for each second of CPU time, and both reports' time and peak memory on the same samples.
"""

import argparse
import json
import shlex
import statistics
import subprocess
from pathlib import Path

from measure import RECORD, REPORT, measure, one_of, positive, scratch_folder
from overhead import LIMIT_S, WORKLOADS, write_inputs

USUAL = ["sqlite", "python", "jq", "xz", "clang", "locks", "handoffs"]
READERS = [[REPORT, "-i", "data"], ["perf", "report", "--stdio", "-i", "data/perf.data"]]
COLUMNS = ["MB alone", "recorded", "MB/s", "report ms", "perf's", "report MB", "perf's"]


def time_and_memory(command: list[str], *tool: str) -> tuple[float, float]:
    """Milliseconds, and the command's peak in MB, without that of the tool around it."""
    cost = measure([*tool, "time", "-f%M", "-opeak", *command], LIMIT_S)
    return 1000 * cost.wall_s, int(Path("peak").read_text()) * 1024 / 1e6


def written_per_second() -> float:
    run = json.loads(subprocess.check_output([REPORT, "--json", "-i", "data"]))["run"]
    size = sum(file.stat().st_size for file in Path("data").iterdir())
    return float(1000 * size / (run["user_ns"] + run["system_ns"]))


def figures(command: list[str]) -> list[float]:
    alone = time_and_memory(command)[1]
    recorded = time_and_memory(command, RECORD, "-q", "-o", "data", "--")[1]
    times, peaks = zip(*map(time_and_memory, READERS))
    return [alone, recorded, written_per_second(), *times, *peaks]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench footprint", description=__doc__)
    parser.add_argument("workloads", nargs="*", type=one_of(WORKLOADS), metavar="WORKLOAD",
                        help=f"default: {' '.join(USUAL)}")
    parser.add_argument("-r", "--rounds", type=positive, default=3, help="default: 3")
    options = parser.parse_args()
    with scratch_folder():
        write_inputs()
        print(f"{'workload':10}", *(f"{title:>10}" for title in COLUMNS))
        for name in options.workloads or USUAL:
            rounds = [figures(shlex.split(WORKLOADS[name])) for _ in range(options.rounds)]
            print(f"{name:10}", *(f"{statistics.median(column):10.2f}" for column in zip(*rounds)),
                  flush=True)


if __name__ == "__main__":
    main()
