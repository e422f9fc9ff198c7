"""Calls are counted wherever they can be, and the first screen says where they are not."""

import ctypes
import platform
import shutil

import pytest

from harness import run

pytestmark = pytest.mark.usefixtures("actor")

# Its code is mostly padding, and it calls most functions through the PLT.
LARGE_PROGRAM = r"""
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>
__asm__(".text; .skip 48 << 20");
__attribute__((noplt)) int step_once(int);
int main(int argc, char **argv) {
    struct rusage usage;
    for (int i = 0; i < 100; i++) step_once(i);
    getrusage(RUSAGE_SELF, &usage);
    srand(getpid() + getuid() + getgid() + getppid() + geteuid() + getegid() + rand());
    printf("%ld\n", usage.ru_maxrss);
}
"""


def test_calls_through_the_got_of_a_large_object_count_in_each_process(compile, record, report):
    compile("large", LARGE_PROGRAM, "-lstep")
    done = record("sh", "-c", "./large; ./large; ./large")
    assert report().counts()["large", "libstep.so", "step_once"] == 300
    assert max(map(int, done.stdout.split())) < 24 << 10, "the search left the code resident"


# Does to its own PLT what glibc.cpu.plt_rewrite does, and as early: while it is being relocated.
REWRITTEN_LIBRARY = r"""
#include <link.h>
#include <string.h>
#include <sys/mman.h>
extern char __ehdr_start[];
int step_once(int);
int relay(int n) { return step_once(n) + 1; }
static void nothing(void) {}
static void *rewrite(void) {
    char *entry;
    ElfW(Rela) *relocation = NULL;
    __asm__("lea step_once@PLT(%%rip), %0" : "=r"(entry));
    char **word = (char **)(entry + 6 + *(int *)(entry + 2));
    for (ElfW(Dyn) *at = _DYNAMIC; at->d_tag; at++)
        if (at->d_tag == DT_JMPREL) relocation = (void *)at->d_un.d_ptr;
    while (__ehdr_start + relocation->r_offset != (char *)word) relocation++;
    mprotect(__ehdr_start, entry + 16 - __ehdr_start, PROT_READ | PROT_WRITE | PROT_EXEC);
    relocation->r_addend = entry - __ehdr_start;
    memset(entry, 0xcc, 16);
    *entry = 0xe9;
    *(int *)(entry + 1) = *word - entry - 5;
    mprotect(__ehdr_start, entry + 16 - __ehdr_start, PROT_READ | PROT_EXEC);
    return nothing;
}
static void early(void) __attribute__((ifunc("rewrite")));
void use_early(void) { early(); }
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64's loader rewrites a PLT")
def test_calls_through_a_rewritten_plt_are_counted(compile, record, report):
    compile("librelay.so", REWRITTEN_LIBRARY, "-lstep", "-Wl,-z,now", "-fcf-protection=none")
    compile("direct", "int relay(int); int main() { return relay(relay(0)) != 4; }", "-lrelay")
    record("./direct")
    assert report().counts()["librelay.so", "libstep.so", "step_once"] == 2


PIDFD_SPAWN = r"""
#include <stdio.h>
#include <sys/wait.h>
typedef int spawn(int *, const char *, void *, void *, char **, char **);
extern spawn pidfd_spawn __attribute__((weak)), pidfd_spawnp __attribute__((weak));
int main(void) {
    spawn *volatile ways[] = { pidfd_spawn, pidfd_spawnp };
    char *words[] = { "main", "steps=5", NULL };
    for (int i = 0, pidfd; i < 2; i++)
        if (ways[i] && !ways[i](&pidfd, "./main", NULL, NULL, words, words + 2) && wait(NULL) > 0)
            puts("spawned");
}
"""


def test_pidfd_spawn_hands_on_the_shim_and_exists_only_if_libc_has_it(compile, record, report):
    children = 2 * hasattr(ctypes.CDLL(None), "pidfd_spawn")
    compile("spawner", PIDFD_SPAWN)
    assert record("./spawner").stdout.count("spawned") == children
    assert report().count("step_once") == 5 * children


def test_a_pattern_finds_a_function_that_glibc_has_renamed(compile, record, report):
    compile("scan", '#include <stdio.h>\nint main(int n) { return sscanf("1", "%d", &n) != 1; }')
    record("--count-only", "*:sscanf", "./scan")
    [call] = [row for row in report()["calls"] if row["symbol"].endswith("_sscanf")]
    assert (call["count"], call["timing"]) == (1, "none")


@pytest.fixture
def lacking(report, report_text):
    """lacking(): the names and causes of what went uncounted, once the first screen has each."""
    def read():
        rows = report()["uncounted"]
        lines = report_text().stdout.splitlines()
        screen = " ".join(lines)
        assert len(lines) < 24 and ("Counts are exact" in screen) == (not rows)
        assert ("Counts are exact" in report_text("--calls").stdout) == (not rows)
        sentence = screen.partition("Calls not counted:")[2].partition("Overhead")[0]
        assert all(row["name"] in sentence and row["cause"] in sentence for row in rows)
        return {row["name"]: row["cause"] for row in rows}
    return read


EMPTY = "int main(void) { return 0; }"
STARTER = "#include <unistd.h>\nint main(int n, char **words) { execv(words[1], words + 1); }"


def test_a_cleared_environment_loses_nothing(record, report, lacking):
    record("env", "-i", "sh", "-c", "./main steps=4; env -i ./main steps=5")
    assert report().count("step_once") == 9 and lacking() == {}


def test_each_program_without_calls_is_named_once(compile, record, lacking, tmp_path):
    names = ["one", "two", "three", "four", "a-name-that-the-kernel-cuts-short"]
    compile("static", EMPTY, "-static")
    for name in names:
        shutil.copy(tmp_path / "static", tmp_path / name)
    record("sh", "-c", "; ".join(f"./{name}" for name in names * 2))
    assert lacking() == dict.fromkeys(names, "static")


def test_what_the_first_screen_cannot_hold_is_in_the_info(compile, record, report_text, tmp_path):
    compile("static", EMPTY, "-static")
    for number in range(60):
        (tmp_path / f"program{number}").hardlink_to(tmp_path / "static")
    record("sh", "-c", "for name in ./program*; do $name; done")
    screen = report_text().stdout
    assert len(screen.splitlines()) < 24 and "more in --info" in " ".join(screen.split())
    assert screen.count("more remark") <= 1
    assert all(f"program{number} " in report_text("--info").stdout for number in (0, 30, 59))


def test_the_children_of_a_static_program_are_named(sampling, compile, record, lacking):
    compile("starter", STARTER, "-static")
    compile("static", EMPTY, "-static")
    record("./starter", "/bin/bash", "-c", "./static; ./main steps=1; true")
    assert lacking() == {"starter": "static", "static": "static", "bash": "parent had no shim",
                         "main": "parent had no shim"}


def test_a_program_that_nothing_handed_the_shim_is_named(sampling, compile, record, lacking):
    compile("starter", """#include <dlfcn.h>
        int main(int n, char **words) {
            int (*exec)(char *, char **) = dlsym(dlopen("libc.so.6", RTLD_NOW), "execv");
            return exec(words[1], words + 1);
        }""")
    record("./starter", "./main", "steps=1")
    assert lacking() == {"main": "shim never started"}


def test_a_program_that_is_run_by_its_descriptor_is_named(compile, record, lacking):
    compile("static", EMPTY, "-static")
    compile("starter", """#include <fcntl.h>
        #include <unistd.h>
        int main(int n, char **words) { fexecve(open("static", O_RDONLY), words, words + n); }""")
    record("./starter")
    assert lacking() == {"static": "static"}


def test_a_command_too_long_to_wrap_is_named_without_perf(compile, record, lacking):
    compile("starter", "#include <stdlib.h>\nint main(int n, char **w) { return system(w[1]); }")
    record("--no-perf", "./starter", "true" + 20000 * " ")
    assert lacking() == {"sh": "long command"}


def test_the_shell_that_hands_on_the_shim_for_system_is_no_loss(compile, record, report, lacking):
    compile("starter", "#include <stdlib.h>\nint main(int n, char **w) { return system(w[1]); }")
    record("./starter", "./main steps=3")
    assert report().count("step_once") == 3 and lacking() == {}


def test_ignored_calls_are_named(record, lacking):
    record("--ignore", "libstep.so:step_once", "./main", "steps=5")
    assert lacking() == {"libstep.so:step_once": "--ignore"}


# The address is stored before the branch that leads to its call.
STORED_AND_CALLED = """
long step_once(long);
long (*volatile kept)(long);
int main(int n) {
    long (*function)(long) = step_once;
    __asm__("" : "+r"(function));
    kept = function;
    return n < 5 ? function(-1) + function(-1) : 0;
}
"""


@pytest.mark.parametrize("flags", [[], ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]],
                         ids=["followed", "no unwind table"])
def test_calls_by_an_address_with_other_uses_are_named(compile, record, report, lacking, flags):
    compile("pointer", STORED_AND_CALLED, "-lstep", *flags)
    record("./pointer")
    assert lacking() == {"pointer": "by pointer"}
    assert [row["symbol"] for row in report()["uncounted"]] == ["step_once"]


PLUGIN = "long step_once(long);\n__attribute__((constructor)) void begin(void) { step_once(0); }"


@pytest.mark.parametrize("load, flags, counted", [
    ("dlopen(", [], 1), ("dlopen(", ["-nostartfiles"], 0), ("dlmopen(LM_ID_NEWLM,", [], 0)],
    ids=["usual", "no start files", "dlmopen"])
def test_a_constructors_calls_are_counted_or_named(compile, record, report, lacking, load, flags,
                                                   counted):
    compile("libplugin.so", PLUGIN, "-lstep", *flags)
    compile("host", f'#include <dlfcn.h>\nint main() {{ return !{load} "./libplugin.so", 1); }}',
            "-D_GNU_SOURCE", "-Wl,--no-as-needed", "-lstep")
    record("./host")
    assert report().count("step_once") == counted
    assert lacking().get("libplugin.so") == (None if counted else "in constructors")


def test_a_lone_call_is_not_lost_to_a_pattern_for_another_object(compile, record, report):
    compile("libplugin.so", PLUGIN)
    compile("host", """#include <dlfcn.h>
        int main(void) {
            return !dlopen("./libstep.so", RTLD_LAZY | RTLD_GLOBAL) ||
                   !dlopen("./libplugin.so", RTLD_LAZY);
        }""")
    record("--ignore", "libm.so*:*", "./host")
    assert report().count("step_once") == 1


def test_an_object_that_may_not_be_patched_is_named(compile, record, lacking, tmp_path):
    compile("strict", """#include <sys/prctl.h>
        #include <unistd.h>
        int main(int n, char **words) {
            const int set_mdwe = 65, refuse_exec_gain = 1;
            return prctl(set_mdwe, refuse_exec_gain, 0, 0, 0) || execv(words[1], words + 1);
        }""")
    compile("direct", "long step_once(long); int main() { return step_once(-1); }", "-lstep",
            "-fno-plt")
    if run(["./strict", "./direct"], tmp_path, status=None).returncode:
        pytest.skip("the kernel has no PR_SET_MDWE")
    record("./strict", "./direct")
    assert lacking()["direct"] == "cannot be patched"
