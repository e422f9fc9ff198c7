"""Calls are counted wherever they can be, and the first screen says where they are not."""

import ctypes
import platform

import pytest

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
