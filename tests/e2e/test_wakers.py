"""Who ended a wait across processes, with and without tracepoints, and so what holds a run back."""

import shutil

import pytest

from harness import RECORD, compile_source, run


@pytest.fixture(params=["never", "always"])
def follow(request, sampling, tmp_path):
    """Records a command with that --sched."""
    words = request.getfixturevalue("with_tracefs") if request.param == "always" else []
    return lambda *command: run([*words, RECORD, "-q", f"--sched={request.param}", *command],
                                tmp_path)


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    return compile_source(tmp_path_factory.mktemp("stage"), "main", "stage.c")


@pytest.fixture(scope="module")
def asker(tmp_path_factory):
    return compile_source(tmp_path_factory.mktemp("asker"), "main", "asker.c")


def longest(profile, *functions):
    return max((wait for wait in profile["waits"] if wait["function"] in functions),
               key=lambda wait: wait["blocked_ns"])


@pytest.mark.parametrize("way, slow", [("stdio", "first"), ("stdio", "last"), ("plain", "middle")])
def test_a_pipeline_is_held_back_by_its_slow_stage(follow, report, stage, tmp_path, way, slow):
    for name in ("slow", "fast"):
        shutil.copy(stage, tmp_path / name)
    follow("sh", "-c", " | ".join(
        f"./slow {way} {place} 4000000" if place == slow else f"./fast {way} {place} 0"
        for place in ("first", "middle", "last")))
    assert report()["components"][0]["name"] == "slow"
    waits = report("--waits")
    for wait in (longest(waits, "wait3", "wait4", "waitpid"),
                 longest(waits, "read", "write", "fread", "fwrite")):
        assert wait["blame"]["component"] == "slow"
        assert wait["wall_ns"] < wait["blocked_ns"] / 4


def test_make_waits_for_its_jobs(compile, follow, report, tmp_path):
    compile("libjob.so", "void job(void) { for (volatile int i = 0; i < 100000000; i++); }")
    compile("main", "void job(void); int main(void) { job(); }", "-ljob")
    (tmp_path / "Makefile").write_text("all: 1 2 3 4 5 6\n1 2 3 4 5 6:\n\t./main\n")
    follow("env", "-u", "MAKEFLAGS", "make", "-s", "-j2")
    assert report()["components"][0]["name"] == "libjob.so"
    assert not {"io-wait", "lock-wait"} & {
        each["cause"] for each in report("--scaling")["findings"] if each["caller"] == "make"
        and each["function"] != "posix_spawn"}
    half = report("--what-if", "libjob.so:job=50")
    assert half["predicted_wall_ns"] < 0.75 * half["wall_ns"]


@pytest.mark.parametrize("call, flags", [
    ("flock", []), ("fcntl", ["-DCOMMAND=F_SETLKW", "-DWARM_UP"]),
    ("fcntl", ["-D_GNU_SOURCE", "-DCOMMAND=F_OFD_SETLKW"])], ids=["flock", "posix", "ofd"])
def test_an_idle_parent_hides_no_file_lock(compile, follow, report, call, flags):
    compile("main", "row-lock.c", *flags)
    follow("./main")
    waits = report("--waits")
    lock, idle = longest(waits, call), longest(waits, "select")
    assert (lock["kind"], lock["blame"]["function"]) == ("lock-wait", "update_row")
    assert lock["wall_ns"] > idle["wall_ns"]


@pytest.mark.parametrize("channel, call", [
    ("fifo", "read"), ("pair", "poll"), ("tcp", "select"), ("eventfd", "epoll_wait"),
    ("semaphore", "sem_wait"), ("signal", "epoll_wait"), ("signal", "sigwaitinfo")])
def test_a_wait_for_another_process_is_blamed_on_its_work(follow, report, asker, channel, call):
    follow(asker, channel, call)
    wait = longest(report("--waits"), call)
    assert wait["blame"]["function"] in ("think", "answer")
    assert wait["meanwhile"]["function"] == "think"
    assert wait["wall_ns"] < wait["blocked_ns"] / 2 or channel == "semaphore"


def test_a_lock_built_on_a_poll_is_told_from_idling(compile, follow, report, report_text):
    compile("main", "latches.c", "-O0")
    follow("./main")
    polls = [wait for wait in report("--waits")["waits"] if wait["function"] == "epoll_wait"]
    lock = max((wait for wait in polls if wait["kind"] == "lock-wait"),
               key=lambda wait: wait["blocked_ns"])
    idle = next(wait for wait in polls if wait["via"] == "idle_loop")
    assert (lock["via"], lock["meanwhile"]["function"]) == ("take_turn", "update_row")
    assert idle["wall_ns"] < idle["blocked_ns"] / 4
    assert "idle_loop" not in report_text().stdout


def test_an_idle_server_gets_no_headline(compile, follow, report_text):
    compile("main", """
        #include <poll.h>
        #include <sys/socket.h>
        int main(void) {
            return poll(&(struct pollfd){ socket(AF_UNIX, SOCK_DGRAM, 0), POLLIN }, 1, 300);
        }""")
    follow("./main")
    text = " ".join(report_text("--waits").stdout.split())
    assert "cannot tell idling from a delay" in text
