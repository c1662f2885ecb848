# SPDX-License-Identifier: GPL-2.0
"""Each folder of Python imports only what lies beneath it."""

import ast

import pytest

from vm.paths import SOURCE

SHARED = {"vm", "lab", "peers"}
MAY_IMPORT = {
    "scripts/vm": set(),
    "scripts/lab": {"vm"},
    "scripts/peers": {"vm", "lab"},
    "scripts/bench": SHARED | {"bench"},
    "tests/harness": SHARED,
    "tests/fuzz": SHARED | {"harness"},
    "tests/unit": SHARED | {"harness", "fuzz"},
    "tests/simulated": SHARED | {"harness"},
    "tests/guest": SHARED | {"harness"},
}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.split(".")[0]


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports(folder):
    ours = {"scripts", "tests", "conftest", *(name.split("/")[1] for name in MAY_IMPORT),
            *(path.stem for path in SOURCE.glob("tests/*/test_*.py"))}
    files = list((SOURCE / folder).rglob("*.py"))
    assert files
    assert not [(path.name, name) for path in files for name in imports_of(path)
                if name in ours - MAY_IMPORT[folder]]
