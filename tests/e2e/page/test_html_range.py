"""A range's tables agree with the overview, and rank as the whole run's do."""

import pytest

from browser import data_of, functions, nanoseconds
from harness import RECORD, compile_source, run

COMPONENTS = "#summary [data-key=components]"

BRIEF = "int brief(int n) { for (volatile int i = 0; i < 100; i++); return n; }"
LONG = "void lengthy(void) { for (volatile int i = 0; i < 200000; i++); }"
# Its turns are shorter than the intervals that calls are recorded by, and an idle thread looks on.
TURNS = r"""
#include <pthread.h>
#include <semaphore.h>
#include <time.h>
#include <unistd.h>
int brief(int);
void lengthy(void);
static sem_t done;
static long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
static void *idle(void *unused) { sem_wait(&done); return unused; }
int main()
{
    pthread_t thread;
    sem_init(&done, 0, 0);
    pthread_create(&thread, NULL, idle, NULL);
    for (int turn = 0; turn < 6; turn++) {
        for (long end = now_ms() + 70; now_ms() < end;)
            for (int i = 0; i < 1000; i++) brief(i);
        for (long end = now_ms() + 45; now_ms() < end;) lengthy();
        usleep(30000);
    }
    sem_post(&done);
    return pthread_join(thread, NULL);
}
"""
# The holder is mostly idle. The waiter is held up by it, but for less than half of its time.
CATALOG = r"""
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>
static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER;
static sem_t due, taken;
static void *hold(void *unused)
{
    pthread_setname_np(pthread_self(), "holder");
    while (!sem_wait(&due)) {
        pthread_mutex_lock(&table);
        sem_post(&taken);
        usleep(4000);
        pthread_mutex_unlock(&table);
    }
    return unused;
}
int main()
{
    pthread_t thread;
    sem_init(&due, 0, 0);
    sem_init(&taken, 0, 0);
    pthread_create(&thread, NULL, hold, NULL);
    for (int i = 0; i < 40; i++) {
        sem_post(&due);
        sem_wait(&taken);
        pthread_mutex_lock(&table);
        pthread_mutex_unlock(&table);
        usleep(7000);
    }
}
"""


@pytest.fixture(scope="session")
def turns(sampling, tmp_path_factory):
    folder = tmp_path_factory.mktemp("turns")
    compile_source(folder, "libbrief.so", BRIEF)
    compile_source(folder, "liblong.so", LONG)
    compile_source(folder, "main", TURNS, "-lbrief", "-llong")
    run([RECORD, "./main"], folder)
    return folder


def running(overview, name):
    """For each slice, the share of it that a component ran."""
    states = [state["name"] for state in overview["states"]]
    cells, slices = overview["cells"][states.index(name)::len(states)], overview["slices"]
    return [sum(cells[i::slices]) / overview["cellScale"] for i in range(slices)]


def test_tables_agree_with_a_block_that_is_shorter_than_an_interval(show, turns, tmp_path):
    page = show(turns)
    overview = data_of((tmp_path / "page.html").read_text())["overview"]
    shares = {name: running(overview, name) for name in ["libbrief.so", "liblong.so"]}
    for present, absent, symbol in [(*shares, "brief"), (*reversed(shares), "lengthy")]:
        for at in sorted(range(overview["slices"]),
                         key=lambda i: 10 * shares[absent][i] - shares[present][i])[:3]:
            page.go(f"#?range={at}-{at + 1}")
            rows = {row["Component"]: nanoseconds(row["On CPU"]) / overview["sliceNs"]
                    for row in page.rows(COMPONENTS)}
            assert rows[present] == pytest.approx(shares[present][at], abs=0.2)
            assert rows.get(absent, 0) == pytest.approx(shares[absent][at], abs=0.05)
            assert functions(page, "#functions table")[0] == symbol
            assert symbol in functions(page)
            assert functions(page, "#inverted table")[0].endswith(symbol)
            assert functions(page, "#lines [data-key=lines]")[0] == symbol


def test_a_range_ranks_without_idling(show, turns):
    page = show(turns)
    whole = page.rows(COMPONENTS)
    page.go("#?range=1-59")
    ranged = page.rows(COMPONENTS)
    libc = next(row for row in ranged if row["Component"] == "libc.so.6")
    assert {ranged[0]["Component"], whole[0]["Component"]} <= {"libbrief.so", "liblong.so"}
    assert nanoseconds(libc["Self"]) > nanoseconds(libc["Idle"]) > nanoseconds(ranged[0]["Self"])
    shares = [float(row["Share"].strip("~%")) for row in ranged]
    assert shares == sorted(shares, reverse=True) and sum(shares) == pytest.approx(100, abs=1)


def test_a_range_of_repeats_is_of_the_run_that_the_overview_shows(show, acts, tmp_path):
    run([RECORD, "--repeat", "2", acts / "main", "1", "left", "right"], tmp_path)
    page = show(tmp_path, address="#?range=0-59")
    assert "of the first run" in page.text("#calls .scope")
    sleep = next(row for row in page.rows("#calls table") if row["Function"] == "usleep")
    assert sleep["Calls"] == "~1" and 390e6 < nanoseconds(sleep["Total"]) < 700e6
    assert len(page.rows("#threads [data-key=threads]")) == 3


def test_the_waiter_is_in_lock_wait_and_the_idle_holder_is_not(show, tmp_path):
    compile_source(tmp_path, "main", CATALOG)
    run([RECORD, "./main"], tmp_path)
    page = show(tmp_path)
    blocks = page.each("#spatiotemporal .mark:not(.node)", """[e.firstChild.getBBox().y,
        e.textContent, e.querySelectorAll('[style*=lock-wait]').length]""")
    waiter, holder = (" ".join(text for y, text, _ in blocks if (y > 20) == lower)
                      for lower in [False, True])
    assert "[lock wait]" in waiter and any(painted for y, _, painted in blocks if y < 20)
    assert "[thread wait]" in holder and "[lock wait]" not in holder
