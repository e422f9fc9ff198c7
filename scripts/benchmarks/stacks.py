"""How fast stacks are unwound, and how many reach the root.

The time is the unwinder's CPU time for each of perf's samples of clang, with nothing cached at the
start: the median of the rounds. The shares are of a default recording of each program. The status
is 1 if a bound is passed.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
from pathlib import Path
from shutil import which

from measure import RECORD, Failed, one_of, positive, scratch_folder

BUILD = Path(os.environ["SCALER_BUILD"])
TIME_MOST_US = 3
REACHED_LEAST = 0.99
COPY_BYTES = 63 << 10

CXX = """#include <iostream>
#include <map>
#include <regex>
#include <unordered_map>
int main(int, char **argv) {
    std::regex wanted(argv[1]);
    std::map<std::string, std::vector<size_t>> places;
    std::unordered_map<std::string, double> counts;
    for (std::string word; std::cin >> word; counts[word]++)
        if (std::regex_search(word, wanted)) places[word].push_back(counts.size());
    for (auto &[word, list] : places) std::sort(list.rbegin(), list.rend()), std::cout << word;
}
"""
SQL = """create table t as select value as id, hex(randomblob(12)) as name, value % 977 as kind
    from generate_series(1, 900000);
create index by_name on t(name);
select count(*) from t a join t b on a.name = b.name group by a.kind order by 1 limit 1;
"""
PYTHON = """import ast, json, re, typing
source = open(typing.__file__).read()
for _ in range(25):
    words = re.findall(r"\\w+", ast.unparse(ast.parse(source)))
    json.loads(json.dumps(sorted(words, key=str.lower), indent=1))
"""
RUST = """use std::collections::{BTreeMap, HashMap};
fn main() {
    let workers: Vec<_> = (1..3u64).map(|seed| std::thread::spawn(move || {
        let mut counts = HashMap::new();
        for i in 0..4_000_000u64 {
            *counts.entry(format!("{:x}", i * seed * 2654435761 % 500_009)).or_insert(0) += 1;
        }
        counts.into_iter().collect::<BTreeMap<String, u32>>().len()
    })).collect();
    workers.into_iter().for_each(|worker| println!("{}", worker.join().unwrap()));
}
"""
PROGRAMS = {
    "clang": ["/usr/bin/clang++", "-std=c++17", "-O2", "-c", "words.cpp"],
    "sqlite3": ["sqlite3", ":memory:", SQL],
    "python3": ["/usr/bin/python3", "-c", PYTHON],
    "rust": ["./counts"],
}


def time_unwinding(rounds: int) -> bool:
    program = "scripts/benchmarks/unwind"
    subprocess.run(["make", "--silent", "-C", BUILD, program], check=True, stdout=sys.stderr)
    subprocess.run(["perf", "record", "-q", "-e", "task-clock:u", "-F", "997", "-m", "4M",
                    "-o", "perf.data", "--call-graph", f"dwarf,{COPY_BYTES}", *PROGRAMS["clang"]],
                   check=True)
    runs = [[int(word) for word in subprocess.check_output([BUILD / program, "perf.data"]).split()]
            for _ in range(rounds)]
    samples, frames, _, _ = runs[0]
    each_us = statistics.median(run[-1] for run in runs) / samples / 1000
    print(f"clang: {each_us:.2f} us for each of {samples} samples, "
          f"of {frames / samples:.0f} frames\n")
    return each_us <= TIME_MOST_US


def measure_reach(name: str) -> bool:
    if name == "rust":
        subprocess.run(["rustc", "-O", "-o", "counts", "-"], input=RUST, text=True, check=True)
    said = subprocess.run([RECORD, "-v", "-o", "data", *PROGRAMS[name]], check=True, text=True,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE).stderr
    found = re.search(r"(\d+) are whole, (\d+) stitched and (\d+) cut", " ".join(said.split()))
    if not found:
        raise Failed(f"{name} has no stacks: {said}")
    counts = [int(count) for count in found.groups()]
    shares = [count / sum(counts) for count in counts]
    print(f"{name:10}", *(f"{share:9.2%}" for share in shares))
    return 1 - shares[-1] >= REACHED_LEAST


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench stacks", description=__doc__)
    parser.add_argument("programs", nargs="*", type=one_of(PROGRAMS), metavar="PROGRAM",
                        help=f"of {', '.join(PROGRAMS)}; all by default")
    parser.add_argument("-r", "--rounds", type=positive, default=9)
    arguments = parser.parse_args()
    names = arguments.programs or [name for name in PROGRAMS if name != "rust" or which("rustc")]
    with scratch_folder():
        Path("words.cpp").write_text(CXX)
        fast = "clang" not in names or time_unwinding(arguments.rounds)
        print(f"{'':10}", *(f"{title:>9}" for title in ("whole", "stitched", "cut")))
        return 0 if all([measure_reach(name) for name in names]) and fast else 1


if __name__ == "__main__":
    sys.exit(main())
