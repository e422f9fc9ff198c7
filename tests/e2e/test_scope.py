"""--scope: events on whole CPUs, of whose records only the program's are kept."""

import re
import subprocess

import pytest

from harness import RECORD, run

PROGRAM = """
#include <pthread.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void spin(long ns)
{
    struct timespec used = { 0 };

    while (used.tv_nsec < ns)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
}

static void *brief(void *unused) { spin(300000); return unused; }
static void *replace(void *path) { execl(path, "replaced", "1", NULL); return NULL; }

int main(int count, char **words)
{
    pthread_t thread;

    if (count > 1)
        return spin(100000000), 0;
    for (int i = 0; i < 200; i++) {
        pthread_create(&thread, NULL, brief, NULL);
        pthread_join(thread, NULL);
    }
    if (fork())
        return wait(NULL) < 0;
    pthread_create(&thread, NULL, replace, "./second");
    pause();
}
"""


@pytest.mark.parametrize("scope", ["cgroup", "machine"])
def test_only_the_program_is_kept_with_its_brief_threads_and_children(scope, sampling, compile,
                                                                      record, report, tmp_path):
    trial = run([RECORD, f"--scope={scope}", "true"], tmp_path, status=None)
    if trial.returncode:
        pytest.skip(trial.stderr)
    (tmp_path / "second").hardlink_to(compile("main", PROGRAM))
    with subprocess.Popen(["sha1sum", "/dev/zero"]) as stranger:
        try:
            record(f"--scope={scope}", "--no-stacks", "./main")
        finally:
            stranger.kill()
    text = run("perf script -i scaler.data/perf.data -F comm,event".split(), tmp_path).stdout
    names = re.findall(r"(\S+) +task-clock", text)
    assert set(names) == {"main", "second"}
    assert names.count("main") > 20 and names.count("second") > 50
    profile = report()
    clock = next(event for event in profile["events"] if event["name"] == "task-clock")
    used_ns = profile["run"]["user_ns"] + profile["run"]["system_ns"]
    assert 0.8 * used_ns < clock["count"] < 1.5 * used_ns
    assert not profile.warns("has no samples")


@pytest.mark.parametrize("flags, message", [
    (["--scope=everything"], "--scope takes"),
    (["--scope=machine", "--no-perf"], "--scope needs the perf events"),
    (["--scope=cgroup", "-e", "{major-faults,minor-faults}"], "needs --scope=threads")])
def test_a_scope_that_cannot_be_had_stops_the_run(record, flags, message):
    assert message in record(*flags, "true", status=125).stderr
