# SPDX-License-Identifier: GPL-2.0
"""Each folder, of Python or of C, uses only what lies beneath it."""

import ast
import shutil

import pytest

from check_structure import faults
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


@pytest.mark.parametrize("file, addition, words", [
    ("module/core/ring.c", '#include "perf/private.h"', "not in a layer beneath"),
    ("module/link/splice.c", '#include "params.h"', "not in a layer beneath"),
    ("module/lib/text.c", '#include "core/os.h"', "not in a layer beneath"),
    ("userspace/mini/base/proc.c", '#include "mini/record/walk.h"', "not in a layer beneath"),
    ("userspace/link/link.c", '#include "../pipeline/live.h"', "not in a layer beneath"),
    ("userspace/util/io.c", '#include "core/os.h"', "not in a layer beneath"),
    ("userspace/new/file.c", "", "in no layer"),
    ("module/record/walk.c", "struct perf_event *leader;\nleader->id", "private fields"),
    ("module/record/walk.c", "perfnet_perf_event(file)->id", "private fields"),
    ("module/record/walk.c", "static int pass(int a,\n\tint b)\n{", "must start with perfnet_"),
])
def test_the_linter_finds_a_broken_rule_in_c(tmp_path, file, addition, words):
    for folder in ("module", "userspace"):
        shutil.copytree(SOURCE / folder, tmp_path / folder)
    (tmp_path / file).parent.mkdir(exist_ok=True)
    with (tmp_path / file).open("a") as source:
        source.write(addition + "\n")
    [fault] = faults(tmp_path)
    assert fault.startswith(file) and words in fault
