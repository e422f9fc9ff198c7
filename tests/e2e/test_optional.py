"""A build needs no runtime's headers, and says what it lacks without them."""

import re

import pytest

from harness import TOP, run

HEADERS = {"opencl": "CL/cl_layer.h", "cuda": "cupti_activity.h", "openmp": "omp-tools.h"}


def test_configure_leaves_out_each_adapter_that_has_no_header(tmp_path):
    if (TOP / "config.status").exists():
        pytest.skip("autoconf refuses a second build folder once the source tree is configured")
    (tmp_path / "source").symlink_to(TOP)
    (tmp_path / "hidden/CL").mkdir(parents=True)
    for header in HEADERS.values():
        (tmp_path / "hidden" / header).write_text("#error hidden\n")
    configure = ["source/configure", "-C", "--disable-dependency-tracking", "CPPFLAGS=-Ihidden"]
    said = run(configure, tmp_path)
    assert re.findall(r"WARNING: no usable (\S+),", said.stderr) == list(HEADERS.values())
    assert re.search(r"adapters +MPI\n +lacking +OpenCL .* CUDA .* OpenMP ", said.stdout)
    shims = run(["make", "-s", "--eval=shims: ; @echo $(shim_PROGRAMS)", "shims"], tmp_path).stdout
    assert "libscaler-mpi.so" in shims and not re.search("|".join(HEADERS), shims)
    assert "--with-opencl needs" in run([*configure, "--with-opencl"], tmp_path, status=1).stderr


def test_only_its_adapter_includes_a_runtimes_header():
    folders = {str(source.parent.relative_to(TOP))
               for part in ("include", "interpose", "lib", "report", "sampler", "tests/unit")
               for source in (TOP / part).rglob("*.[ch]")
               if re.search(r'#include (<(CL/|cupti|cuda|omp|mpi)|"interpose/(opencl|cuda|openmp))',
                            source.read_text())}
    assert folders == {f"interpose/{adapter}" for adapter in HEADERS}
