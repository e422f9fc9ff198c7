"""--waits, --scaling and --what-if on real threads.

These assert who is named, not how long anything took: a busy machine only adds preemption.
"""

import pytest

from harness import PROGRAMS, RECORD, read_profile, run

MODES = [[], ["--sched=never"], ["--no-perf"]]


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    run([PROGRAMS / "shapes" / "build"], folder)
    return folder


def recorded(folder, shape, *options, view):
    run([RECORD, "-q", *options, "./main", shape, "20"], folder)
    return read_profile(folder, *view)


def blocked(profile):
    """Without being preempted, and without the start of the program."""
    return [wait for wait in profile["waits"]
            if wait["kind"] != "cpu-contention" and wait["function"]]


HELD_LOCK = """
#include <pthread.h>
#include <semaphore.h>
extern pthread_mutex_t lock;
extern sem_t due, held;
void *hold(void *);
int main(void) {
    pthread_t holder;
    sem_init(&due, 0, 0);
    sem_init(&held, 0, 0);
    pthread_create(&holder, 0, hold, 0);
    for (int i = 0; i < 5; i++) {
        sem_post(&due);
        sem_wait(&held);
        pthread_mutex_lock(&lock);
        pthread_mutex_unlock(&lock);
    }
}
"""

HOLDER = """
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>
pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
sem_t due, held;
void *hold(void *unused) {
    while (!sem_wait(&due)) {
        pthread_mutex_lock(&lock);
        sem_post(&held);
        usleep(50000);
        pthread_mutex_unlock(&lock);
    }
    return unused;
}
"""


@pytest.mark.parametrize("options", MODES)
def test_a_lock_is_blamed_on_its_holder(compile, record, report, report_text, options):
    compile("libholder.so", HOLDER)
    compile("main", HELD_LOCK, "-lholder", "-pthread")
    record(*options, "./main")
    profile = report("--waits")
    wait = next(wait for wait in profile["waits"] if wait["function"] == "pthread_mutex_lock")
    assert (wait["kind"], wait["caller"], wait["calling_function"]) == ("lock-wait", "main", "main")
    assert (wait["blame"]["component"], wait["blame"]["function"]) == ("libholder.so", "hold")
    lock = next(each for each in profile["objects"] if each["waits_for"] == "lock")
    assert 0 < lock["longest_hold_ns"] <= lock["held_ns"] + 1000 <= lock["blocked_ns"] + 1000
    assert any(link["function"] == "pthread_mutex_lock" and link["waker"]["tid"]
               for link in profile["wait_graph"])
    assert "hold" in report_text("--waits").stdout


@pytest.mark.parametrize("options", MODES)
def test_a_serial_call_is_named(shapes, options):
    profile = recorded(shapes, "serial", *options, view=["--scaling"])
    assert any((each["cause"], each["function"]) == ("serial-phase", "work_alone")
               for each in profile["findings"])
    assert profile["serial_ns"] + profile["parallel_ns"] + profile["idle_ns"] == pytest.approx(
        profile["wall_ns"], rel=0.001)


def test_an_imbalance_names_its_barrier_and_the_late_work(shapes):
    wait = next(wait for wait in recorded(shapes, "imbalance", view=["--waits"])["waits"]
                if wait["waits_for"] == "barrier")
    assert wait["function"] == "pthread_barrier_wait"
    assert wait["blame"]["function"] == "work_first"


def test_an_idle_producer_costs_less_than_it_waits(shapes):
    waits = blocked(recorded(shapes, "pipeline", view=["--waits"]))
    assert waits
    assert all(wait["wall_ns"] < wait["blocked_ns"] / 2 for wait in waits
               if wait["calling_function"] == "produce" and wait["count"] > 5)


@pytest.mark.parametrize("options", MODES)
def test_a_prediction_lies_between_nothing_and_all_of_the_call(shapes, options):
    same = recorded(shapes, "serial", *options, view=["--what-if", "libwork.so:work_alone=0"])
    half = read_profile(shapes, "--what-if=libwork*:work_alone=50")
    assert same["predicted_wall_ns"] == pytest.approx(same["wall_ns"])
    total_ns = read_profile(shapes).call("work_alone")["total_ns"]
    assert 0 < half["wall_ns"] - half["predicted_wall_ns"] < total_ns
    assert {"work_alone", "work_first"} <= {
        each["function"] for each in read_profile(shapes, "--what-if")["findings"]}


@pytest.mark.parametrize("word, complaint", [
    ("deflate=50", "OBJECT:SYMBOL=PERCENT"), ("a:b", "OBJECT:SYMBOL=PERCENT"),
    ("a:b=101", "from 0 to 100"), ("a:b=nan", "from 0 to 100"), ("a:b=5x", "from 0 to 100"),
    ("nothing:nowhere=50", "matches 'nothing:nowhere=50'")])
def test_a_bad_question_is_refused(record, report_text, word, complaint):
    record("true")
    assert complaint in report_text("--what-if", word, status=2).stderr


def test_recordings_are_ordered_by_their_workers(compile, record, report):
    compile("main", """
        #include <pthread.h>
        static pthread_barrier_t barrier;
        static void *work(void *unused) {
            pthread_barrier_wait(&barrier);
            for (volatile int i = 0; i < 50000000; i++);
            return unused;
        }
        int main(int argc, char **argv) {
            pthread_t other;
            pthread_barrier_init(&barrier, 0, argc);
            if (argc > 1) pthread_create(&other, 0, work, argv);
            work(0);
            if (argc > 1) pthread_join(other, 0);
        }""", "-pthread")
    record("-o", "one", "./main")
    record("-o", "two", "./main", "2")
    profile = report("--scaling", "-i", "two", "-i", "one")
    assert [(each["path"], each["workers"]) for each in profile["recordings"]] == [
        ("one", 1), ("two", 2)]
    assert profile["components"][0]["name"] == "main"


DESCRIPTORS = """
#include <arpa/inet.h>
#include <stdio.h>
#include <unistd.h>
int main(void) {
    struct sockaddr_in at = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
    socklen_t size = sizeof(at);
    int ends[2], server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    char byte;
    if (pipe(ends) || bind(server, (void *)&at, size) || listen(server, 1) ||
        getsockname(server, (void *)&at, &size) || connect(client, (void *)&at, size))
        return 1;
    if (!fork()) {
        usleep(400000);
        if (write(ends[1], "x", 1) != 1) _exit(1);
        usleep(400000);
        _exit(write(accept(server, 0, 0), "x", 1) != 1);
    }
    printf("%d", ntohs(at.sin_port));
    return fread(&byte, 1, 1, fdopen(ends[0], "r")) != 1 || read(client, &byte, 1) != 1;
}
"""


def test_descriptors_are_named_also_within_stdio(compile, record, report, sampling):
    compile("main", DESCRIPTORS)
    port = record("./main").stdout
    waits = {wait["function"]: wait for wait in blocked(report("--waits"))}
    if not waits["read"]["descriptor"] and waits["fread"]["waits_for"] == "blocked":
        pytest.skip("the kernel refuses a look at a child's system call")
    assert (waits["fread"]["kind"], waits["fread"]["waits_for"]) == ("io-wait", "pipe")
    assert waits["read"]["waits_for"] == "socket"
    assert waits["read"]["descriptor"] == f"socket:TCP 127.0.0.1:{port}"


def time_by_descriptor(profile):
    return {(wait["descriptor"] or "").rpartition("/")[2]: (wait["count"], wait["blocked_ns"])
            for wait in blocked(profile) if wait["function"] == "read"}


@pytest.mark.parametrize("options", MODES)
@pytest.mark.parametrize("way, names", [
    ("fifos", ["a.fifo", "b.fifo"]), ("close", ["a.fifo", "b.fifo"]),
    ("dup2", ["a.fifo", "b.fifo"]), ("fclose", ["a.fifo", "b.fifo"]),
    ("pipes", ["pipe:fd 20", "pipe:fd 21"]),
    ("pairs", ["socket:UNIX fd 20", "socket:UNIX fd 21"])])
def test_two_descriptors_at_one_site_are_two_waits(compile, record, report, options, way, names):
    compile("main", "two-descriptors.c")
    record(*options, "./main", way)
    waits = time_by_descriptor(report("--waits"))
    assert sorted(waits) == names
    assert [waits[name][0] for name in names] == [30, 20]


def test_a_servers_clients_are_one_wait(compile, record, report):
    compile("main", "two-descriptors.c")
    port = record("./main", "clients").stdout
    assert list(time_by_descriptor(report("--waits"))) == [f"socket:TCP clients of port {port}"]


@pytest.mark.parametrize("policy", ["active", "passive"])
def test_openmp_waits_are_seen_spinning_or_asleep(compile, record, report, sampling, policy):
    compile("main", """
        #include <omp.h>
        #include <unistd.h>
        int main(void) {
            #pragma omp parallel num_threads(2)
            for (int i = 0; i < 10; i++) {
                if (omp_get_thread_num()) usleep(20000);
                #pragma omp barrier
            }
        }""", "-fopenmp")
    record("env", f"OMP_WAIT_POLICY={policy}", "./main")
    assert any((wait["function"], wait["waits_for"]) == ("GOMP_barrier", "barrier")
               for wait in report("--waits")["waits"])


def test_a_raw_futex_has_its_waker(compile, record, report):
    compile("main", """
        #include <linux/futex.h>
        #include <pthread.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        static volatile int word;
        static void *release(void *unused) {
            usleep(200000);
            word = 1;
            return syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1) < 0 ? unused : 0;
        }
        int main(void) {
            pthread_t other;
            pthread_create(&other, 0, release, 0);
            while (!word) syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, 0);
            return pthread_join(other, 0);
        }""", "-pthread")
    record("--sched=never", "./main")
    wait = next(wait for wait in report("--waits")["waits"] if wait["waits_for"] == "futex")
    assert wait["blame"]["function"] == "release"
