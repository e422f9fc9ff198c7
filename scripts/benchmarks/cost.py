"""CPU time under each tool, and how Scaler's divides, by a measure that load hardly moves.

A workload runs alone and under every tool at once, all on one CPU, so whatever slows the machine
slows them alike. What a tool adds to `true` is its fixed time, and is taken out. Sharing the
CPU lengthens a run, and a tool that wakes by the clock would pay for that: so what it takes over
`sleep` is taken out too, for as long as the program had no CPU. A figure is the median of the
rounds. The tool `again` is the program alone once more, and shows the noise.
"""

import argparse
import os
import shlex
import shutil
import signal
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import astuple, dataclass
from pathlib import Path

from measure import RECORD, build, one_of, positive, scratch_folder
from overhead import WORKLOADS, write_inputs

FIXED_ROUNDS = 5
SCALER = [RECORD, "-q", "-o", "data"]
PERF = ["perf", "record", "-q", "--no-bpf-event", "-B", "-N", "-o", "data"]
TOOLS: dict[str, list[str]] = {
    "scaler": [*SCALER, "--"],
    "exact": [*SCALER, "--exact", "--"],
    "perf": [*PERF, "--"],
    "perf-dwarf": [*PERF, "--call-graph", "dwarf", "--"],
    "again": [],
    # No recorder, but as many events as one has on a host of so many CPUs: six for each.
    "cpus-16": ["./inherit", "96", "0"],
    "cpus-256": ["./inherit", "1536", "0"],
    "cgroup-256": ["./inherit", "6", "1536"],  # with --scope=cgroup
}
# Each has one more of Scaler's parts than the last. One sample a second is as good as none.
STEPS: dict[str, list[str]] = {
    "alone": [],
    "shim": [*SCALER, "--no-perf", "-F", "1", "--"],
    "switches": [*SCALER, "-F", "1", "--"],
    "scaler": TOOLS["scaler"],
}


@dataclass
class Usage:
    cpu_us: float
    faults: float
    waits: float

    def __sub__(self, other: "Usage") -> "Usage":
        return Usage(*(mine - its for mine, its in zip(astuple(self), astuple(other))))

    def __mul__(self, factor: float) -> "Usage":
        return Usage(*(factor * mine for mine in astuple(self)))


@dataclass
class Side:
    program: Usage
    tool: Usage
    written: float  # bytes
    idle_us: float  # of the program

    def __sub__(self, other: "Side") -> "Side":
        return Side(self.program - other.program, self.tool - other.tool,
                    self.written - other.written, self.idle_us - other.idle_us)

    def less_idling(self, asleep: "Side") -> "Side":
        share = max(self.idle_us, 0) / asleep.idle_us
        return Side(self.program, self.tool - asleep.tool * share, self.written, 0)


Round = dict[str, Side]


def make_folders(sides: list[str]) -> None:
    inputs = list(Path.cwd().iterdir())
    for side in sides:
        Path(side).mkdir()
        for file in inputs:
            (Path(side) / file.name).hardlink_to(file)


def take_written(folder: Path) -> int:
    data = folder / "data"
    size = sum(file.stat().st_size for file in [data, *data.rglob("*")] if file.is_file())
    if data.is_dir():
        shutil.rmtree(data)
    else:
        data.unlink(missing_ok=True)
    return size


def await_side(side: str, child: subprocess.Popen[bytes]) -> Side:
    _, child.returncode, used = os.wait4(child.pid, 0)
    if child.returncode:
        sys.exit(f"{shlex.join(map(str, child.args))} failed")  # type: ignore[arg-type]
    wall_us, *counts = map(int, Path(side, "used").read_text().split())
    program = Usage(*counts)
    both = Usage(1e6 * (used.ru_utime + used.ru_stime), used.ru_minflt + used.ru_majflt,
                 used.ru_nvcsw)
    return Side(program, both - program, take_written(Path(side)), wall_us - program.cpu_us)


def run_at_once(sides: dict[str, list[str]], command: list[str]) -> Round:
    children = {}
    try:
        for side, tool in sides.items():
            with open(Path(side, "output"), "wb") as output:
                children[side] = subprocess.Popen(
                    [*tool, "./usage", "used", *command], cwd=side, stdin=subprocess.DEVNULL,
                    stdout=output, process_group=0)
        result = {side: await_side(side, child) for side, child in children.items()}
    finally:
        for child in children.values():
            if child.returncode is None:
                os.killpg(child.pid, signal.SIGKILL)
    if len({Path(side, "output").read_bytes() for side in sides}) > 1:
        sys.exit(f"the output of {shlex.join(command)} changed")
    return result


def fixed_costs(sides: dict[str, list[str]]) -> Round:
    rounds = [run_at_once(sides, ["true"]) for _ in range(FIXED_ROUNDS)]
    return {side: sorted((each[side] - each["alone"] for each in rounds),
                         key=lambda cost: cost.tool.cpu_us)[FIXED_ROUNDS // 2] for side in sides}


def ratio(tool: str) -> Callable[[Round], float]:
    return lambda r: (r[tool].program.cpu_us + r[tool].tool.cpu_us) / r["alone"].program.cpu_us


def share(step: str, before: str) -> Callable[[Round], float]:
    return lambda r: (r[step].program - r[before].program).cpu_us / r["alone"].program.cpu_us


def per_second(count: Callable[[Side], float]) -> Callable[[Round], float]:
    return lambda r: count(r["scaler"]) / r["scaler"].program.cpu_us * 1e6


Column = tuple[str, str, Callable[[Round], float]]  # heading, format, value
PARTS: list[Column] = [
    ("shim", "{:+.1%}", share("shim", "alone")),
    ("switches", "{:+.1%}", share("switches", "shim")),
    ("samples", "{:+.1%}", share("scaler", "switches")),
]
OF_SCALER: list[Column] = [
    ("recorder", "{:+.1%}", lambda r: r["scaler"].tool.cpu_us / r["alone"].program.cpu_us),
    ("faults", "{:+,.0f}", lambda r: (r["scaler"].program - r["alone"].program).faults),
    ("wake-ups", "{:,.0f}", lambda r: r["scaler"].tool.waits),
    ("MB/s", "{:.2f}", per_second(lambda side: side.written / 1e6)),
]


def print_row(name: str, cells: list[str]) -> None:
    print(f"{name:10}", *(f"{cell:>10}" for cell in cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench cost", description=__doc__)
    parser.add_argument("workloads", nargs="*", type=one_of(WORKLOADS), metavar="WORKLOAD",
                        help=f"default: {' '.join(WORKLOADS)}")
    parser.add_argument("-t", "--tool", action="append", choices=TOOLS, default=[],
                        help="besides scaler; repeat for several")
    parser.add_argument("--parts", action="store_true",
                        help="divide what the program pays among shim, switches and samples")
    parser.add_argument("--beside", metavar="SCALER-RECORD", help="another build to compare")
    parser.add_argument("-r", "--rounds", type=positive, default=3, help="default: 3")
    options = parser.parse_args()
    tools = {tool: TOOLS[tool] for tool in ["scaler", *options.tool]}
    if options.beside:
        tools["beside"] = [os.path.abspath(options.beside), *TOOLS["scaler"][1:]]
    sides = {name: STEPS[name] for name in (STEPS if options.parts else ["alone"])} | tools
    columns: list[Column] = [("alone", "{:.0f} ms", lambda r: r["alone"].program.cpu_us / 1e3)]
    columns += [(tool, "{:.3f}x", ratio(tool)) for tool in tools]
    columns += (PARTS if options.parts else []) + OF_SCALER

    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    with scratch_folder():
        write_inputs()
        build("usage", "usage.c")
        build("inherit", "inherit.c")
        make_folders(list(sides))
        fixed = fixed_costs(sides)
        asleep = run_at_once(sides, ["sleep", "2"])
        print_row("workload", [heading for heading, _, _ in columns])
        rows = []
        for name in options.workloads or WORKLOADS:
            rounds = [{side: (cost - fixed[side]).less_idling(asleep[side] - fixed[side])
                       for side, cost in run_at_once(sides, shlex.split(WORKLOADS[name])).items()}
                      for _ in range(options.rounds)]
            rows.append([statistics.median(map(value, rounds)) for _, _, value in columns])
            print_row(name, [form.format(cell) for (_, form, _), cell in zip(columns, rows[-1])])
    print_row("mean", ["", *(f"{statistics.geometric_mean(row[1 + i] for row in rows):.3f}x"
                             for i in range(len(tools)))])
    print_row("fixed", ["", *(f"{(fixed[tool].program.cpu_us + fixed[tool].tool.cpu_us) / 1e3:.0f}"
                              " ms" for tool in tools)])


if __name__ == "__main__":
    main()
