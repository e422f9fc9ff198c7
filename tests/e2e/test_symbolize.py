"""Names that a recording was made without are fetched, or added later."""

import os
import re
import shutil
import sys
import tempfile

import pytest

from harness import RECORD, run, started, wait_until

pytestmark = pytest.mark.usefixtures("sampling")

LIBRARY = """
#include <time.h>
static __attribute__((noinline)) void grind(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;)
        for (volatile int turn = 0; turn < 500000; turn++);
}
void work(void) { grind(); __asm__ volatile(""); }
"""
IDLE = "#include <unistd.h>\nint idle(void) { return getpid() + 1; }"
MAIN = "void work(void); int idle(void); int main(void) { work(); return !idle(); }"

# The server listens on every address, so it gets a network that has only the loopback's.
OWN_NETWORK = ["unshare", "--map-root-user", "--net"]
WITH_LOOPBACK = """
import fcntl, os, socket, struct, sys
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
print(flush=True)
os.execvp(sys.argv[1], sys.argv[1:])
"""
PORT = 8002


@pytest.fixture
def stripped(compile, tmp_path):
    """./main and two stripped libraries, whose whole builds are in kept/."""
    compile("libwork.so", LIBRARY)
    compile("libidle.so", IDLE)
    compile("main", MAIN, "-lwork", "-lidle")
    run(["sh", "-c", "mkdir kept && cp lib*.so kept && strip lib*.so"], tmp_path)


def build_id(path):
    return re.search(r"Build ID: (\w+)", run(["readelf", "-n", path], "/").stdout)[1]


def hottest(report):
    return max(report("--functions")["functions"], key=lambda row: row["share"])["function"]


@pytest.mark.parametrize("given", ["kept", "kept/libwork.so", "apart.debug"])
def test_names_are_added_from_the_files_given(stripped, record, report, tmp_path, given):
    record("./main")
    before = report()
    assert hottest(report).startswith("fn@0x")
    run(["objcopy", "--only-keep-debug", "kept/libwork.so", "apart.debug"], tmp_path)
    if given == "kept":  # as on another machine
        (tmp_path / "libwork.so").unlink()
    assert "libwork.so now has function names and lines" in record("--symbolize", given).stderr
    assert hottest(report) == "grind"
    assert report().counts() == before.counts()
    assert "nothing was found" in record("--symbolize", given).stderr


def test_another_build_adds_no_names(stripped, compile, record, report, tmp_path):
    record("./main")
    wanted = build_id(tmp_path / "libwork.so")
    names = (tmp_path / "scaler.data/names").read_bytes()
    compile("libwork.so", LIBRARY, "-Dgrind=decoy")
    assert f"give the file with build id {wanted}" in record("--symbolize", "libwork.so").stderr
    assert (tmp_path / "scaler.data/names").read_bytes() == names


def test_the_package_with_the_missing_names_is_named(record):
    if not os.path.exists("/var/lib/dpkg/info/dash.list") or os.path.exists(
            "/var/lib/dpkg/info/dash-dbgsym.list"):
        pytest.skip("dash is not Debian's, or has its debug package")
    record("dash", "-c", "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done")
    said = record("--symbolize").stderr
    assert "dash has no lines; install dash-dbgsym" in said


def test_symbolize_names_what_is_wrong(record):
    assert "scaler.data" in record("--symbolize", status=125).stderr
    record("true")
    assert "cannot read absent" in record("--symbolize", "absent", status=125).stderr
    assert "takes only -o" in record("--symbolize", "--exact", status=125).stderr


@pytest.fixture
def client(stripped, tmp_path):
    """client(*command): runs it where a debuginfod server serves kept/."""
    if not shutil.which("debuginfod"):
        pytest.skip("debuginfod is not installed")
    if run([*OWN_NETWORK, "true"], tmp_path, status=None).returncode:
        pytest.skip("the kernel refuses the namespaces")
    with started([*OWN_NETWORK, sys.executable, "-c", WITH_LOOPBACK, "debuginfod", "-p", PORT,
                  "-d", ":memory:", "-F", "kept"], tmp_path) as server:
        def join(*command, port=PORT, cache="cache", **options):
            env = {"PATH": os.environ["PATH"], "DEBUGINFOD_CACHE_PATH": str(tmp_path / cache)}
            if port:
                env["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{port}"
            return run(["nsenter", "-t", server.pid, "-U", "-n", "--preserve-credentials",
                        *command], tmp_path, env=env, **options)

        def serves(name):
            return not join("debuginfod-find", "debuginfo", build_id(tmp_path / name),
                            cache=tempfile.mkdtemp(dir=tmp_path), status=None).returncode

        server.stdout.readline()
        wait_until(lambda: serves("libwork.so") and serves("libidle.so"), "the files are served")
        yield join


def test_only_objects_that_matter_are_fetched(client, report, tmp_path):
    done = client(RECORD, "./main")
    assert "fetching symbols for libwork.so" in done.stderr
    assert hottest(report) == "grind"
    assert (tmp_path / "cache" / build_id(tmp_path / "libwork.so")).exists()
    assert not (tmp_path / "cache" / build_id(tmp_path / "libidle.so")).exists()


def test_nothing_is_fetched_unless_a_server_is_listed(client, report, tmp_path):
    client(RECORD, "./main", port=None)
    assert hottest(report).startswith("fn@0x")
    assert not (tmp_path / "cache").exists()


def test_a_server_that_is_down_costs_only_the_names(client, report):
    done = client(RECORD, "./main", port=PORT + 1)
    assert "no symbols were fetched for libwork.so" in done.stderr
    assert report()["run"]["complete"] and hottest(report).startswith("fn@0x")


def test_the_object_itself_is_fetched_later(client, report, tmp_path):
    client(RECORD, "./main", port=None)
    (tmp_path / "libwork.so").unlink()
    client(RECORD, "--symbolize")
    assert hottest(report) == "grind"
