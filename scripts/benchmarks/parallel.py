"""Debian's programs for MPI, OpenCL and OpenMP: their time under scaler-record, as a ratio.

Each round runs a program alone and recorded, in a new order. A cell is the median of the rounds'
ratios, with their range. Times are of the whole command, so they include the recorder's start and
end, and CPU time includes the recorder's own. A run counts only if its result is unchanged. The
programs spin and wait for each other, so only an idle machine gives a meaningful ratio.
"""

import argparse
import hashlib
import os
import random
import re
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from measure import RECORD, Cost, Failed, measure, one_of, positive, scratch_folder

LIMIT_S = 120
HPL_ORDER = 3000
MPIRUN = ("mpirun.openmpi --allow-run-as-root --mca pml ob1 --mca btl self,vader "
          "--mca oob_tcp_if_include lo --bind-to core -n 2")
MELT = """units lj
lattice fcc 0.8442
region box block 0 16 0 16 0 16
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 1.44 87287 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
neigh_modify delay 0 every 20 check no
fix 1 all nve
run ${steps}
"""


def lines_of(file: str, pattern: str) -> Callable[[], str]:
    def read() -> str:
        found = re.findall(pattern, Path(file).read_text(), re.MULTILINE)
        if not found:
            raise Failed(f"{file} has no result")
        Path(file).unlink()
        return str(found)
    return read


def image_digest() -> str:
    return hashlib.sha256(Path("out.ppm").read_bytes()).hexdigest()


@dataclass
class Workload:
    command: str
    result: Callable[[], str]
    launcher: str = ""


def melt(steps: int) -> Workload:
    return Workload(f"lmp -in melt -log none -var steps {steps}",
                    lines_of("output", f"^ +{steps} .*"), f"env OMP_NUM_THREADS=1 {MPIRUN}")


BLUR = "gm convert in.ppm -blur 0x6 -resize 150% -rotate 17 -median 1 out.ppm"
WORKLOADS = {
    "hpcc": Workload("hpcc", lines_of("hpccoutf.txt", r"^(?:Success|HPL_RnormI|\w+_Errors)=.*"),
                     MPIRUN),
    "lammps": melt(2500),
    "lammps-short": melt(500),
    "clblast": Workload("clblast_tuner_xdot -n 2097152 -runs 20",
                        lines_of("output", "results match")),
    "clpeak": Workload("clpeak --global-bandwidth", lines_of("output", r"float\d* +:")),
    "clpeak-latency": Workload("clpeak --kernel-latency", lines_of("output", "launch latency")),
    "gm": Workload(BLUR, image_digest),
    "gm-libomp": Workload(BLUR, image_digest, "env LD_LIBRARY_PATH=llvm"),
}


def write_inputs() -> None:
    lines = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text().splitlines()
    own = {"Ns": HPL_ORDER, "Ps": 1, "Qs": 2}
    Path("hpccinf.txt").write_text("".join(
        f"{own.get(line.split()[-1], line)}\n" for line in lines))
    Path("melt").write_text(MELT)
    subprocess.run("gm convert -size 2000x2000 plasma:fractal in.ppm".split(), check=True)
    Path("llvm").mkdir()
    Path("llvm/libgomp.so.1").symlink_to(next(Path("/usr/lib").glob("*/libomp.so.5")))
    os.environ["POCL_CACHE_DIR"] = str(Path("kernels").resolve())


def run(workload: Workload, tool: list[str]) -> tuple[Cost, str]:
    cost = measure([*workload.launcher.split(), *tool, *workload.command.split()], LIMIT_S)
    return cost, workload.result()


def describe(ratios: list[float]) -> str:
    return f"{statistics.median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"


def compare(name: str, rounds: int) -> None:
    workload = WORKLOADS[name]
    tools: dict[str, list[str]] = {"alone": [], "recorded": [RECORD, "-q", "-o", name, "--"]}
    costs: dict[str, list[Cost]] = {tool: [] for tool in tools}
    results = set()
    if name.startswith("cl"):
        run(workload, [])  # PoCL compiles the kernels once
    for _ in range(rounds):
        for tool in random.sample(list(tools), len(tools)):
            cost, result = run(workload, tools[tool])
            costs[tool].append(cost)
            results.add(result)
    if len(results) > 1:
        raise Failed("the result changed")
    pairs = list(zip(costs["alone"], costs["recorded"]))
    print(f"| {name} | {statistics.median(cost.wall_s for cost in costs['alone']):.2f} s",
          describe([recorded.wall_s / alone.wall_s for alone, recorded in pairs]),
          describe([recorded.cpu_s / alone.cpu_s for alone, recorded in pairs]) + " |",
          sep=" | ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench parallel", description=__doc__)
    parser.add_argument("workloads", nargs="*", type=one_of(WORKLOADS), metavar="WORKLOAD",
                        help=f"default: {' '.join(WORKLOADS)}")
    parser.add_argument("-r", "--rounds", type=positive, default=3, help="default: 3")
    options = parser.parse_args()
    print("| Program | Alone | Wall time | CPU time |\n|---|---|---|---|")
    with scratch_folder():
        write_inputs()
        for name in options.workloads or WORKLOADS:
            try:
                compare(name, options.rounds)
            except Failed as why:
                sys.exit(f"{name}: {why}")


if __name__ == "__main__":
    main()
