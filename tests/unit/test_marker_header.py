# SPDX-License-Identifier: GPL-2.0
"""perf_printf.h, as an application compiles it."""

import subprocess

import pytest

from vm.paths import SOURCE

FIRST_FILE = """
#include <perfnet/perf_printf.h>
#include <perfnet/perf_printf.h>
int other(void);
int main(void)
{
    errno = EDOM;
    perf_mark_close();
    return perf_printf("%d", 1) != -ENOENT || other() != 4 * -ENOENT || errno != EDOM;
}
"""
SECOND_FILE = """
#include <perfnet/perf_printf.h>
int other(void);
int other(void)
{
    return perf_mark_open() + perf_mark_clock(1, 2) + perf_mark_jit("", 1, "name") +
           perf_mark_private(1, "", 0);
}
"""


@pytest.mark.parametrize("compiler", ["gcc -std=c99", "gcc -std=gnu17", "g++ -x c++ -std=c++11"])
def test_the_header_builds_cleanly_and_does_nothing_without_the_module(tmp_path, compiler):
    (tmp_path / "first.c").write_text(FIRST_FILE)
    (tmp_path / "second.c").write_text(SECOND_FILE)
    subprocess.run([*compiler.split(), "-O2", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow",
                    "-Wconversion", "-Wformat=2", "-Werror", f"-I{SOURCE}/include/uapi",
                    f"-I{SOURCE}/userspace/include", "first.c", "second.c"],
                   cwd=tmp_path, check=True)
    done = subprocess.run([tmp_path / "a.out"], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
