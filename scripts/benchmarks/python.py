"""The lines of a Python job as Scaler and py-spy find them, and what each costs.

Both sample 997 times a second, in turn with the job alone. That times its own steps, which says
who is right. py-spy must be in $PATH; conda-forge has it. The status is 1 if Scaler's top five
lines are not the job's.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
from collections import Counter
from pathlib import Path
from shutil import which

from measure import RECORD, REPORT, SOURCES, Cost, measure, positive, scratch_folder

JOB = ["/usr/bin/python3", str(SOURCES / "job.py")]
PY_SPY = ["py-spy", "record", "--rate=997", "--format=raw", "--output=folded"]
WAYS = {"alone": JOB,
        "Scaler": [RECORD, "-q", "-o", "data", *JOB],
        "Scaler, no calls": [RECORD, "-q", "-o", "data", "--ignore=*:*", *JOB],
        "py-spy": [*PY_SPY, "--", *JOB],
        "py-spy --nonblocking": [*PY_SPY, "--nonblocking", "--", *JOB]}
TOP = 5
LIMIT_S = 300


def timed_lines() -> Counter[int]:
    spent = json.loads(Path("spent.json").read_text())
    return Counter({int(line): ns for line, ns in spent.items()})


def sampled_lines(way: str) -> Counter[int]:
    """By the innermost line that is the job's."""
    lines: Counter[int] = Counter()
    if way.startswith("Scaler"):
        report = subprocess.check_output([REPORT, "-i", "data", "--lines", "--limit=0", "--json"])
        for row in json.loads(report)["lines"]:
            if row["file"] == JOB[1]:
                lines[row["line"]] += row["own_ns"]
        return lines
    for stack in Path("folded").read_text().splitlines():
        for line in re.findall(r"job\.py:(\d+)", stack)[-1:]:
            lines[int(line)] += int(stack.split()[-1])
    return lines


def shares(lines: Counter[int], among: Counter[int]) -> dict[int, float]:
    return {line: lines[line] / sum(lines[step] for step in among) for line in among}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=positive, default=5)
    rounds = parser.parse_args().rounds
    if not which("py-spy"):
        sys.exit("py-spy is not in $PATH")
    costs: dict[str, list[Cost]] = {way: [] for way in WAYS}
    sampled: dict[str, Counter[int]] = {way: Counter() for way in WAYS}
    with scratch_folder():
        for _ in range(rounds):
            for way, command in WAYS.items():
                # py-spy fails now and then as it waits for a job that has ended.
                costs[way].append(measure(["sh", "-c", '"$@"; test -s spent.json', "sh", *command],
                                          LIMIT_S))
                sampled[way] += sampled_lines(way) if way != "alone" else timed_lines()
                Path("spent.json").unlink()
    tops, timed = {}, sampled["alone"]
    print(f"{'':22}{'Wall':>8}{'CPU':>8}{'Error':>8}  Top lines, with their shares of the steps")
    for way in WAYS:
        truth, found = shares(timed, timed), shares(sampled[way], timed)
        tops[way] = sorted(found, key=found.__getitem__, reverse=True)[:TOP]
        print(f"{way:22}{statistics.median(cost.wall_s for cost in costs[way]):6.2f} s"
              f"{statistics.median(cost.cpu_s for cost in costs[way]):6.2f} s"
              f"{max(abs(found[line] - truth[line]) for line in truth):8.1%} ",
              *(f"{line}: {found[line]:.1%}" for line in tops[way]))
    print("Error is the largest difference from a step's share when the job runs alone.")
    return int(set(tops["Scaler"]) != set(tops["alone"]))


if __name__ == "__main__":
    sys.exit(main())
