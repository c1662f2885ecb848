# SPDX-License-Identifier: GPL-2.0
"""Every source file says what COPYING says of it."""

import re

from vm.paths import SOURCE

NOTE = "GPL-2.0 WITH Linux-syscall-note"
# The first prefix that fits counts.
LICENCES = {
    "include/uapi/perfnet/marker.h": f"({NOTE}) OR MIT",
    "include/uapi/": NOTE,
    "userspace/include/": "MIT",
    "": "GPL-2.0",
}
FOLDERS = ".ci debian docs include kunit module packaging scripts tests userspace".split()
SOURCE_FILE = re.compile(r"\.([chS]|cc|cpp|py|sh|bash|awk|mk|in|rules)$|(^|/)(Makefile|Kbuild)$")


def sources():
    paths = [*SOURCE.iterdir(), *(path for name in FOLDERS for path in (SOURCE / name).rglob("*"))]
    for path in filter(lambda path: path.is_file(), paths):
        name = str(path.relative_to(SOURCE))
        if SOURCE_FILE.search(name) or path.read_bytes().startswith(b"#!"):
            yield name, path.read_text().splitlines()[:2]


def test_every_source_has_its_spdx_line():
    found = {name: re.findall(r"SPDX-License-Identifier: (.*?)(?: \*/)?$", "\n".join(head), re.M)
             for name, head in sources()}
    assert len(found) > 200
    assert found == {name: [next(licence for prefix, licence in LICENCES.items()
                                 if name.startswith(prefix))] for name in found}


def test_every_licence_has_its_text():
    named = set(re.findall(r"[\w.-]+", " ".join(LICENCES.values()))) - {"WITH", "OR"}
    assert {path.stem for path in (SOURCE / "LICENSES").iterdir()} == named
