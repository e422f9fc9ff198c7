"""CPU time and wall time under each tool, less its fixed time, as a ratio to the program alone.

Each round runs the program alone and under every tool, in a new order. The fixed time is what a
tool adds to `true`, measured beside each run since it too moves with the machine's speed. A cell is
the median of the rounds' ratios, and the mean is geometric. The tool `again` is the program alone
once more, so its distance from 1 is the noise. CPU time includes the tool's own. A run counts only
if its output is unchanged.
"""

import argparse
import json
import random
import shlex
import shutil
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

from measure import (RECORD, SOURCES, Cost, Failed, build, calls_recorded, measure, one_of,
                     positive, scratch_folder)

LIMIT_S = 120
PARTS = 40  # of the build
TOOLS: dict[str, list[str]] = {
    "scaler": [RECORD, "-q", "-o", "data", "--"],
    "exact": [RECORD, "-q", "-o", "data", "--exact", "--"],
    # Without these flags perf spends a fixed time on BPF and build ids.
    "perf": ["perf", "record", "-q", "--no-bpf-event", "-B", "-N", "-o", "data/perf.data", "--"],
    "uftrace": ["uftrace", "record", "-d", "data", "--force", "--nest-libcall", "--no-event"],
    "again": [],
}
CLOCKS: dict[str, Callable[[Cost], float]] = {
    "CPU": lambda cost: cost.cpu_s,
    "wall": lambda cost: cost.wall_s,
}
WORKLOADS = {
    "sqlite": """sqlite3 :memory: 'create table visits(page, visitor, ms)'
        '.import --csv visits.csv visits' 'create index by_page on visits(page, visitor)'
        'select count(distinct visitor), avg(ms) from visits group by page order by 2 limit 5'""",
    "python": """/usr/bin/python3 -c 'import csv, decimal; print(sum(decimal.Decimal(row[2]).sqrt()\
        for row in csv.reader(open("visits.csv"))))'""",
    "perl": r"""perl -ne '$seen{"$2 $1"} += $3 if /^(.*),(.*),(\d+)/;
        END { print scalar(keys %seen) }' visits.csv""",
    "gawk": """gawk -F, '{ ms[toupper($2)] += $3; gsub(/[0-9]/, "", $1) }
        END { print length(ms) }' visits.csv""",
    "jq": "jq -s 'group_by(.page) | map(map(.ms) | add) | max' visits.json",
    "sort": "sort --parallel=1 -t, -k2,2 -k3,3n visits.csv",
    "git": "git hash-object --no-filters" + " visits.csv" * 8,
    "xz": "xz -1 -T2 -c visits.csv",
    "zstd": "zstd -11 -T2 -c visits.csv visits.json",
    "clang": f"clang++ -O2 -S -o - {shlex.quote(str(SOURCES / 'streams.cpp'))}",
    "c++": "./streams visits.csv",
    "locks": "./load locks 4000000",
    "handoffs": "./load handoffs 40000",
    "threads": "./load threads 5000",
    "forks": "./load processes 500",
    "build": "make -s -B -j2 " + " ".join(f"part{n}.o" for n in range(PARTS)),
    "shell": "sh -c 'for i in $(seq 300); do echo $i | tr 1 2; done'",
    "small-io": "dd if=/dev/zero of=/dev/null bs=256 count=1000000 status=none",
    "pipeline": "sh -c 'cat visits.csv visits.csv | dd bs=128 status=none | cksum'",
    "queue": """/usr/bin/python3 -c 'from queue import SimpleQueue; from threading import Thread;\
        there, back = SimpleQueue(), SimpleQueue();\
        Thread(target=lambda: [back.put(there.get()) for _ in range(30000)]).start();\
        print(sum(there.put(n) or back.get() for n in range(30000)))'""",
    "walk": "sh -c 'find /usr/lib /usr/include -type f -size +1k | wc -l'",
}


def write_inputs() -> None:
    dice = random.Random(1)
    visits = [(f"/shop/item{dice.randrange(4000)}", f"guest{dice.randrange(90000):x}",
               int(dice.expovariate(0.01))) for _ in range(500_000)]
    Path("visits.csv").write_text("".join(f"{page},{who},{ms}\n" for page, who, ms in visits))
    Path("visits.json").write_text("\n".join(
        json.dumps({"page": page, "visitor": who, "ms": ms}) for page, who, ms in visits[:150_000]))
    build("streams", "streams.cpp")
    for n in range(PARTS):
        Path(f"part{n}.c").write_text(
            f'#include <stdio.h>\nint part{n}(int x) {{ return printf("%d", x * {n}); }}\n')


def run_under(tool: str, command: list[str]) -> Cost:
    for old in ("data", "data.old"):
        shutil.rmtree(old, ignore_errors=True)
    if tool == "perf":
        Path("data").mkdir()
    program = shutil.which(command[0]) or command[0]
    return measure([*TOOLS.get(tool, []), program, *command[1:]], LIMIT_S)


class Comparison:
    """One workload under several tools."""

    def __init__(self, name: str, tools: list[str], rounds: int) -> None:
        self.command = shlex.split(WORKLOADS[name])
        self.calls: int | None = None
        self.costs: dict[str, list[Cost]] = {tool: [] for tool in ["alone", *tools]}
        self.empty_costs: dict[str, list[Cost]] = {tool: [] for tool in self.costs}
        self.digest = measure(self.command, LIMIT_S).output_digest
        for _ in range(rounds):
            for tool in random.sample(list(self.costs), len(self.costs)):
                try:
                    self.add_run(tool)
                except Failed as why:
                    print(f"{name} under {tool}: {why}", file=sys.stderr)
                    del self.costs[tool]

    def add_run(self, tool: str) -> None:
        self.empty_costs[tool].append(run_under(tool, ["true"]))
        cost = run_under(tool, self.command)
        if cost.output_digest != self.digest:
            raise Failed("the output changed")
        self.costs[tool].append(cost)
        if tool == "scaler" and self.calls is None:
            self.calls = calls_recorded()

    def fixed_times(self, clock: str, tool: str) -> list[float]:
        seconds = CLOCKS[clock]
        return [seconds(recorded) - seconds(alone)
                for recorded, alone in zip(self.empty_costs[tool], self.empty_costs["alone"])]

    def ratio(self, clock: str, tool: str) -> float | None:
        if tool not in self.costs:
            return None
        seconds = CLOCKS[clock]
        rounds = zip(self.costs[tool], self.fixed_times(clock, tool), self.costs["alone"])
        return statistics.median((seconds(recorded) - fixed_s) / seconds(alone)
                                 for recorded, fixed_s, alone in rounds)


def print_row(name: str, alone: str, calls: str, cells: list[str]) -> None:
    print(f"{name:10}{alone:>10}{calls:>13}", *(f"{cell:>9}" for cell in cells), flush=True)


def as_cell(ratio: float | None) -> str:
    return "failed" if ratio is None else f"{ratio:.2f}x"


def print_summary(results: list[Comparison], columns: list[tuple[str, str]]) -> None:
    """Over the workloads that have a ratio in every column, so that the columns compare."""
    common = [result for result in results
              if all((result.ratio(*column) or 0) > 0 for column in columns)]
    if not common:
        return
    ratios = [[result.ratio(*column) or 0 for result in common] for column in columns]
    fixed = [[time_s for result in common for time_s in result.fixed_times(*column)]
             for column in columns]
    print_row(f"mean of {len(common)}", "", "",
              [as_cell(statistics.geometric_mean(each)) for each in ratios])
    print_row("worst", "", "", [as_cell(max(each)) for each in ratios])
    print_row("fixed time", "", "", [f"{1000 * statistics.median(each):.1f} ms" for each in fixed])


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench overhead", description=__doc__)
    parser.add_argument("workloads", nargs="*", type=one_of(WORKLOADS), metavar="WORKLOAD",
                        help=f"default: {' '.join(WORKLOADS)}")
    parser.add_argument("-t", "--tool", action="append", choices=TOOLS,
                        help="repeat for several; default: all")
    parser.add_argument("-r", "--rounds", type=positive, default=5, help="default: 5")
    options = parser.parse_args()
    tools = options.tool or list(TOOLS)
    columns = [(clock, tool) for clock in CLOCKS for tool in tools]

    results = []
    with scratch_folder():
        write_inputs()
        print_row("", "", "", [tool for _, tool in columns])
        print_row("workload", "alone, CPU", "calls", [clock for clock, _ in columns])
        for name in options.workloads or WORKLOADS:
            result = Comparison(name, tools, options.rounds)
            results.append(result)
            alone_s = statistics.median(cost.cpu_s for cost in result.costs["alone"])
            print_row(name, f"{1000 * alone_s:.1f} ms",
                      "-" if result.calls is None else f"{result.calls:,}",
                      [as_cell(result.ratio(*column)) for column in columns])
    print_summary(results, columns)
    if any(tool not in result.costs for result in results for tool in tools
           if RECORD in TOOLS[tool]):
        sys.exit("scaler-record failed on a workload")


if __name__ == "__main__":
    main()
