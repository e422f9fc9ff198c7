"""A hot edge is timed only in part, yet what matters among its calls is still seen."""

import subprocess
import time

import pytest

from harness import RECORD

HOT = 200_000
LONG_NS = 200_000_000

LIBRARY = f"""#include <time.h>
    #include <unistd.h>
    static long now(void) {{
        struct timespec t;
        /* Through a pointer, so that it is no counted call. */
        static int (*volatile read_clock)(clockid_t, struct timespec *) = clock_gettime;
        read_clock(CLOCK_MONOTONIC, &t);
        return t.tv_sec * 1000000000 + t.tv_nsec;
    }}
    static void spin(long ns) {{ for (long end = now() + ns; now() < end;); }}
    int work(int how) {{
        if (how == 1) spin({LONG_NS});
        if (how == 2) usleep({LONG_NS // 1000});
        if (how == 3) spin(100000);
        return how;
    }}"""


def recorded(compile, record, report, body):
    compile("libwork.so", LIBRARY)
    compile("main", f"int work(int); int main(void) {{ {body} return 0; }}", "-lwork")
    record("./main")
    return report()


@pytest.mark.parametrize("how", [1, 2], ids=["spins", "sleeps"])
@pytest.mark.parametrize("loop", [
    f"for (int i = 0; i <= {HOT}; i++) work(i == {HOT} ? HOW : 0);",
    f"for (int i = 0; i < {HOT}; i++) work(0); work(HOW);",
], ids=["same-site", "new-site"])
def test_rare_long_call_is_caught(compile, record, report, loop, how):
    call = recorded(compile, record, report, loop.replace("HOW", str(how))).call("work")
    assert (call["count"], call["timing"]) == (HOT + 1, "estimated")
    assert call["max_ns"] > LONG_NS / 2
    assert call["total_ns"] > LONG_NS / 2


def test_edge_that_turns_slow_keeps_its_time(compile, record, report):
    slow = 5000
    body = f"for (int i = 0; i < {HOT + slow}; i++) work(i < {HOT} ? 0 : 3);"
    call = recorded(compile, record, report, body).call("work")
    assert call["count"] == HOT + slow
    assert call["total_ns"] > slow * 100_000 / 2


def test_hot_write_that_blocks_is_off_cpu_in_libc(compile, report, tmp_path):
    compile("main", f"""#include <stdio.h>
        int main(void) {{ for (int i = 0; i < {HOT}; i++) fwrite("12345678", 8, 1, stdout); }}""")
    with subprocess.Popen([RECORD, "-q", "./main"], cwd=tmp_path, stdout=subprocess.PIPE) as writer:
        writer.stdout.read(1)
        time.sleep(2 * LONG_NS / 1e9)
        assert len(writer.stdout.read()) == 8 * HOT - 1
    profile = report()
    assert profile.call("fwrite")["max_ns"] > LONG_NS
    assert profile.component("libc.so.6")["self_ns"] > LONG_NS


def test_hot_lock_that_is_held_at_last_is_a_wait(compile, record, report):
    compile("main", f"""#include <pthread.h>
        #include <semaphore.h>
        #include <unistd.h>
        pthread_mutex_t lock;
        sem_t held;
        void *hold(void *unused) {{
            pthread_mutex_trylock(&lock);
            sem_post(&held);
            usleep({2 * LONG_NS // 1000});
            pthread_mutex_unlock(&lock);
            return 0;
        }}
        int main(void) {{
            pthread_t holder;
            for (int i = 0; i < 2 * {HOT}; i++) {{
                if (i == {HOT}) pthread_create(&holder, 0, hold, 0), sem_wait(&held);
                pthread_mutex_lock(&lock);
                pthread_mutex_unlock(&lock);
            }}
        }}""")
    record("./main")
    assert report().call("pthread_mutex_lock")["count"] == 2 * HOT
    wait = report("--waits")["waits"][0]
    assert (wait["function"], wait["blame"]["function"]) == ("pthread_mutex_lock", "hold")
    assert wait["blocked_ns"] > LONG_NS / 2


def test_thread_addresses_stay_each_threads_own(compile, record, report):
    """Calls through a pointer are not intercepted, so they give the true answers."""
    functions = ["__errno_location", "__ctype_b_loc", "__ctype_tolower_loc", "pthread_self"]
    compile("main", f"""#include <dlfcn.h>
        #include <pthread.h>
        {"".join(f'void *f{i}(void) __asm__("{name}");' for i, name in enumerate(functions))}
        static void *truth(const char *name) {{ return ((void *(*)(void))dlsym(0, name))(); }}
        static void *check(void *wrong) {{
            {"".join(f'void *t{i} = truth("{name}");' for i, name in enumerate(functions))}
            for (int i = 0; i < {HOT}; i++)
                if ({" || ".join(f"f{i}() != t{i}" for i in range(len(functions)))}) return wrong;
            return 0;
        }}
        int main(void) {{
            pthread_t thread;
            void *wrong = check("main");
            pthread_create(&thread, 0, check, "thread");
            return wrong || pthread_join(thread, &wrong) || wrong;
        }}""")
    assert record("./main").returncode == 0
    result = report()
    assert [result.call(name)["count"] for name in functions] == [2 * HOT] * len(functions)


def test_exact_keeps_apart_more_call_sites_than_a_thread_caches(compile, record, report):
    sites, rounds = 600, 100
    compile("libwork.so", LIBRARY)
    compile("main", f"""#include <string.h>
        int work(int);
        char *volatile text = "";
        int main(void) {{
            int sum = 0;
            for (int i = 0; i < {rounds}; i++) {{ {"sum += work(0) + strlen(text);" * sites} }}
            return sum;
        }}""", "-lwork")
    record("--exact", "./main")
    rows = report("--sql", "select symbol, sum(count) as calls from calls"
                           " where symbol in ('work', 'strlen') group by site_id")["rows"]
    assert [row["calls"] for row in rows] == [rounds] * 2 * sites
    profile = report()
    assert profile.call("work")["timing"] == profile.call("strlen")["timing"] == "exact"
