"""Code has its own name, wherever its file is, and never that of another file."""

import platform
import shutil

import pytest

from harness import run

pytestmark = pytest.mark.usefixtures("sampling")

GRIND = """
#define _GNU_SOURCE
#include <time.h>
static __attribute__((noinline)) void grind(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 8; clock() < end;)
        for (volatile int turn = 0; turn < 500000; turn++);
}
void work(void) { grind(); __asm__ volatile(""); }
"""
MAIN = "int main(void) { work(); }"


def hottest(profile):
    row = max(profile["functions"], key=lambda row: row["share"])
    return row["component"], row["function"]


MOVE = """
#include <link.h>
#include <string.h>
#include <sys/mman.h>
void work(void);
static int move(struct dl_phdr_info *object, size_t size, void *unused) {
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &object->dlpi_phdr[i];
        size_t start = (object->dlpi_addr + part->p_vaddr) & -4096ul;
        size_t length = object->dlpi_addr + part->p_vaddr + part->p_memsz - start;
        if (part->p_type != PT_LOAD || !(part->p_flags & PF_X) ||
            (*object->dlpi_name && !strstr(object->dlpi_name, "libwork")))
            continue;
        void *copy = mmap(0, length, PROT_READ | PROT_WRITE | PROT_EXEC,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mremap(memcpy(copy, (void *)start, length), length, length,
               MREMAP_MAYMOVE | MREMAP_FIXED, start);
        mprotect((void *)start, length, PROT_READ | PROT_EXEC);
    }
    return 0;
}
int main(void) { dl_iterate_phdr(move, 0); work(); }
"""


def test_a_program_that_moves_its_code_keeps_its_names(compile, record, report):
    compile("main", GRIND + MOVE)
    record("./main")
    assert hottest(report("--functions")) == ("main", "grind")


def test_a_library_that_is_moved_keeps_its_names(compile, record, report):
    compile("libwork.so", GRIND)
    compile("main", "#define _GNU_SOURCE\n" + MOVE, "-lwork")
    record("./main")
    assert hottest(report("--functions")) == ("libwork.so", "grind")


FORKING_JIT = r"""
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
int main(void) {
    char path[64], *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, "\x48\xff\xcf\x75\xfb\xc3", 6); /* counts its argument down */
    sprintf(path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx 6 generated\n", (long)code);
    fclose(map);
    if (fork() == 0)
        return ((int (*)(long))code)(800000000);
    wait(NULL);
    return unlink(path);
}
"""
OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]


def require_namespaces(cwd, **options):
    if not shutil.which("unshare") or run([*OWN_MOUNTS, "--pid", "--fork", "true"], cwd,
                                          status=None, **options).returncode:
        pytest.skip("the kernel refuses the namespaces")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the generated code is for x86-64")
@pytest.mark.parametrize("contained", [False, True])
def test_a_forked_child_has_its_parents_jit_code(compile, record, report, tmp_path, contained):
    compile("main", FORKING_JIT)
    if contained:
        require_namespaces(tmp_path)
        record("--jit", *OWN_MOUNTS, "--pid", "--fork", "sh", "-c",
               "mount -t tmpfs none /tmp && ./main")
    else:
        record("--jit", "./main")
    assert hottest(report("--functions")) == ("[jit]", "generated")
