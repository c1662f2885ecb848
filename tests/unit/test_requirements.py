# SPDX-License-Identifier: GPL-2.0
"""A kernel that cannot run the module is told why."""

import re

import pytest

from vm import build
from vm.kernel import get_kernel


@pytest.mark.parametrize("change, sentence", [
    ("#undef CONFIG_X86_64", "supports x86-64 and arm64 only"),
    *[(f"#undef CONFIG_{name}", f"needs a kernel with CONFIG_{name}")
      for name in ("PERF_EVENTS", "KALLSYMS", "INET", "PROC_FS", "SYSCTL", "SYSFS")],
    ("#pragma GCC poison vma_next", "too old: perfnet needs Linux 6.1"),
])
def test_an_unfit_kernel_stops_the_build_with_one_sentence(tmp_path, change, sentence):
    """The header changes what the compiler sees of the kernel."""
    (tmp_path / "change.h").write_text(change + "\n")
    # Each compile test takes a second, and only the kernel's age depends on any.
    features = "LOST_SAMPLES VMA_ITERATOR" if "old" in sentence else ""
    with pytest.raises(build.BuildError) as failure:
        build.make_here("module", *get_kernel("6.1").make_variables, f"BUILD={tmp_path}",
                        f"KCFLAGS=-include {tmp_path}/change.h", f"features={features}")
    errors = re.findall(r": error: (.*)", str(failure.value))
    assert len(errors) == 1 and sentence in errors[0]
