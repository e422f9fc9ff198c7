"""Loads readings into SQLite, and analyses them with numpy. It times each step that is one line."""

import contextlib
import json
import sqlite3
import sys
import time
from collections import Counter
from collections.abc import Iterator

import numpy

ROWS, ROUNDS = 60000, 8
spent: Counter[int] = Counter()


@contextlib.contextmanager
def timed() -> Iterator[None]:
    line, start = sys._getframe(2).f_lineno + 1, time.thread_time()
    yield
    spent[line] += round(1e9 * (time.thread_time() - start))


def analyse(generator: numpy.random.Generator) -> None:
    base = sqlite3.connect(":memory:")
    base.execute("create table readings (sensor text, hour int, value real)")
    values = generator.normal(size=ROWS).tolist()
    with timed():
        rows = [(f"s{i * 7919 % 1009}", i % 24, round(v, 3)) for i, v in enumerate(values)]
    with timed():
        base.executemany("insert into readings values (?, ?, ?)", rows)
    with timed():
        base.execute("create index by_sensor on readings (sensor, value)")
    with timed():
        base.execute("select hour, count(distinct sensor) from readings group by 1").fetchall()
    with timed():
        table = numpy.array(base.execute("select hour, value from readings").fetchall())
    with timed():
        numpy.sort(generator.choice(table[:, 1], (300, ROWS // 20)))
    with timed():
        json.loads(json.dumps(rows[::3]))


if __name__ == "__main__":
    for seed in range(ROUNDS):
        analyse(numpy.random.default_rng(seed))
    with open("spent.json", "w") as file:
        json.dump(spent, file)
