"""Fixtures of the end-to-end tests."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, NOBODY, compile_source, run, started

MOUNT = ["unshare", "--mount", "sh", "-c",
         'mount -t tracefs tracefs /sys/kernel/tracing && exec "$@"', "-"]


@pytest.fixture(scope="session")
def actor_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("actor")
    compile_source(folder, "libstep.so", "../hazards/common/step.c")
    compile_source(folder, "main", "actor.c", "-lstep")
    return folder


@pytest.fixture
def actor(actor_folder, tmp_path):
    """Puts programs/actor.c in the test's folder as ./main, with libstep.so."""
    shutil.copytree(actor_folder, tmp_path, dirs_exist_ok=True)


@pytest.fixture(scope="session")
def sampling(tmp_path_factory):
    """Skips the test where the kernel refuses perf_event_open."""
    folder = tmp_path_factory.mktemp("sampling")
    if run([compile_source(folder, "probe", "may-sample.c")], folder, status=None).returncode:
        pytest.skip("the kernel refuses perf_event_open")


@pytest.fixture
def folded(report_text):
    """folded("cpu"): a function that gives the time in the stacks that match a pattern."""
    def of_kind(kind):
        rows = [line.rpartition(" ")
                for line in report_text("--export", f"folded:{kind}").stdout.splitlines()]
        return lambda pattern: sum(int(ns) for stack, _, ns in rows if re.search(pattern, stack))
    return of_kind


@pytest.fixture(scope="session")
def reading_others():
    """Skips the test where Yama keeps this user from reading a process that is not its child."""
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if scope.exists() and int(scope.read_text()) > (0 if os.geteuid() else 2):
        pytest.skip("the kernel refuses ptrace")


@pytest.fixture
def public_folder(actor_folder):
    """A folder that any user may use, holding the commands, the shim and the actor."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        shutil.copytree(actor_folder, name, dirs_exist_ok=True)
        for product in ("scaler-record", "scaler-report", "libscaler-shim.so"):
            shutil.copy(BUILD / product, name)
        for path in Path(name).iterdir():
            path.chmod(0o755)
        os.chmod(name, 0o1777)
        yield Path(name)


@pytest.fixture
def ordinary_user():
    """Options that make `run` drop root, if the tests have it."""
    return {} if os.geteuid() else {"user": NOBODY, "group": NOBODY, "extra_groups": []}


@pytest.fixture
def another_user(ordinary_user):
    if not ordinary_user:
        pytest.skip("the kernel lets only root become another user")
    return ordinary_user


@pytest.fixture(scope="session")
def with_tracefs(sampling, tmp_path_factory):
    """The words that run a command where tracefs is mounted, if only for it."""
    folder = tmp_path_factory.mktemp("tracefs")
    words = [] if os.path.ismount("/sys/kernel/tracing") else MOUNT
    probe = ["perf", "record", "--no-bpf-event", "-e", "sched:sched_waking", "-o", "probe", "true"]
    if run([*words, *probe], folder, status=None).returncode:
        pytest.skip("the kernel refuses tracepoints")
    return words


@pytest.fixture(scope="session")
def waiter_program(tmp_path_factory):
    return compile_source(tmp_path_factory.mktemp("waiter"), "waiter", "waiter.c")


@pytest.fixture
def waiter(waiter_program, tmp_path):
    """waiter("deadlock"): starts programs/waiter.c, and gives its Popen once it is ready."""
    with contextlib.ExitStack() as stack:
        def start(*words, within=()):
            child = stack.enter_context(
                started([*within, waiter_program, *words], tmp_path, stdin=subprocess.PIPE))
            assert child.stdout.readline() == "ready\n"
            return child
        yield start


@pytest.fixture(scope="session")
def opencl():
    if not (BUILD / "libscaler-opencl.so").exists():
        pytest.skip("this build lacks OpenCL's headers")


@pytest.fixture(scope="session")
def cuda_folder(tmp_path_factory):
    if not (BUILD / "libscaler-cuda.so").exists():
        pytest.skip("this build lacks CUDA's headers")
    folder = tmp_path_factory.mktemp("cuda")
    flags = re.search(r"^CUPTI_CFLAGS = (.*)", (BUILD / "Makefile").read_text(), re.M)[1].split()
    for source, soname, more in (("driver", "libcuda.so.1", []),
                                 ("cupti", "libcupti.so.13", ["-ldriver"])):
        compile_source(folder, f"lib{source}.so", f"cuda/{source}.c", *flags, *more,
                       f"-Wl,-soname,{soname}")
        shutil.copy(folder / f"lib{source}.so", folder / soname)
    compile_source(folder, "main", "cuda/main.c", *flags, "-ldriver", "-lcupti")
    return folder


@pytest.fixture
def cuda(cuda_folder, record):
    """cuda("plain", 10, 5000, DROP="2"): records so many steps, with kernels of so many µs."""
    def recorded(way, steps, us, *options, **variables):
        return record(*options, cuda_folder / "main", way, steps, us, env=os.environ | variables)
    return recorded
