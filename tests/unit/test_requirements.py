# SPDX-License-Identifier: GPL-2.0
"""What the programs need to compile, and a kernel that cannot run the module is told why."""

import re
import shutil

import pytest

from vm import build, tools
from vm.kernel import get_kernel


@pytest.mark.parametrize("change, sentence", [
    ("#undef CONFIG_X86_64", "supports x86-64, arm64, 32-bit ARM and riscv64 only"),
    ("#define CONFIG_CPU_BIG_ENDIAN 1", "needs a little-endian kernel"),
    *[(f"#undef CONFIG_{name}", f"needs a kernel with CONFIG_{name}")
      for name in ("PERF_EVENTS", "KALLSYMS", "INET", "PROC_FS", "SYSCTL", "SYSFS", "MMU")],
    ("#pragma GCC poison mmap_lock_is_contended", "too old: perfnet needs Linux 5.10"),
])
def test_an_unfit_kernel_stops_the_build_with_one_sentence(tmp_path, change, sentence):
    """The header changes what the compiler sees of the kernel."""
    (tmp_path / "change.h").write_text(change + "\n")
    # Each compile test takes a second, and only the kernel's age depends on any.
    features = "NEW_ENOUGH" if "old" in sentence else ""
    with pytest.raises(build.BuildError) as failure:
        build.make_here("module", *get_kernel("6.1").make_variables, f"BUILD={tmp_path}",
                        f"KCFLAGS=-include {tmp_path}/change.h", f"features={features}")
    errors = re.findall(r": error: (.*)", str(failure.value))
    assert len(errors) == 1 and sentence in errors[0]


def test_the_mini_recorder_refuses_a_big_endian_build(tmp_path):
    with pytest.raises(build.BuildError, match="needs a little-endian target"):
        build.make_here(f"{tmp_path}/mini/native/userspace/mini/main.o", f"BUILD={tmp_path}",
                        "CPPFLAGS=-U__BYTE_ORDER__ -D__BYTE_ORDER__=__ORDER_BIG_ENDIAN__")


@pytest.mark.slow
def test_the_programs_compile_with_the_headers_of_5_10(tmp_path):
    old = shutil.copytree(tools.root("old-headers") / "usr/include", tmp_path / "include")
    assert "LINUX_VERSION_CODE 330" in (old / "linux/version.h").read_text()
    build.make_here("userspace", "mini", f"BUILD={tmp_path}", "CFLAGS=-O0",
                    f"CPPFLAGS=-I{old} -I{old}/x86_64-linux-gnu")
    assert f"{old}/linux/perf_event.h" in (tmp_path / "obj/userspace/events/plan.d").read_text()
