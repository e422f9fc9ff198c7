"""CPython's own tests end the same way under the recorder as they do alone."""

from xml.etree import ElementTree

import pytest

from harness import RECORD, run

MODULES = ["threading", "signal", "subprocess", "asyncio", "ctypes", "generators"]
PATIENCE_S = 1800


def outcomes(folder, module, *recorder):
    """For each test that did not pass: error, failure or skipped."""
    results = folder / f"results-{len(recorder)}.xml"
    run([*recorder, "/usr/bin/python3", "-m", "test", "--junit-xml", results, f"test_{module}"],
        folder, status=None, timeout=PATIENCE_S)
    return {case.get("name"): [part.tag for part in case if not part.tag.startswith("system-")]
            for case in ElementTree.parse(results).iter("testcase")}


@pytest.mark.parametrize("module", MODULES)
def test_a_module_of_tests_ends_as_it_does_alone(tmp_path, module):
    alone = outcomes(tmp_path, module)
    assert [] in alone.values()
    assert outcomes(tmp_path, module, RECORD, "-q") == alone
