"""The links of a recording, as each of the three traces has them."""

import json
from collections import Counter

from harness import run

TAGS = ["launch", "wake", "message", "arrival", "task", "taskwait", "barrier", "fork"]


def in_chrome(text):
    events = json.loads(text)["traceEvents"]
    starts, ends = ({event["id"]: event for event in events if event["ph"] == phase}
                    for phase in "sf")
    assert starts.keys() == ends.keys()
    return sorted((start["name"], round(start["ts"] * 1000), round(ends[key]["ts"] * 1000))
                  for key, start in starts.items())


def in_paje(folder):
    dump = run(["pj_dump", "--float-precision=9", "out.paje"], folder).stdout
    rows = [line.split(", ") for line in dump.splitlines() if line.startswith("Link")]
    return sorted((row[6], round(float(row[3]) * 1e9), round(float(row[4]) * 1e9)) for row in rows)


def in_paraver(text):
    header, *lines = text.splitlines()
    threads = [int(task.split(":")[0]) for task in header.rsplit("(", 1)[1][:-1].split(",")]
    records = [[int(field) for field in line.split(":")] for line in lines]
    assert [record[5] for record in records] == sorted(record[5] for record in records)
    links = [record for record in records if record[0] == 3]
    for link in links:
        assert len(link) == 15 and link[3:5] != link[9:11]
        assert all(1 <= link[at + 1] <= threads[link[at] - 1] for at in (3, 9))
    return sorted((TAGS[link[14]], link[5], link[11]) for link in links)


def exported_links(report_text, folder):
    """How many there are of each name. The traces must agree on every one."""
    links = in_chrome(report_text("--export", "trace").stdout)
    report_text("--export", "paje", "-o", "out.paje")
    report_text("--export", "paraver", "-o", "out.prv")
    assert in_paje(folder) == links == in_paraver((folder / "out.prv").read_text())
    assert all(start <= end for _, start, end in links)
    return Counter(name for name, _, _ in links)
