# SPDX-License-Identifier: GPL-2.0
"""Programs that others have written get whole stacks, from an empty cache."""

import re
from collections import Counter

import pytest

from harness.stacks import CLOCK, UNWIND, chains, whole_share
from lab.programs import PREFIX, build_go, go_root, install, install_node, install_python
from vm.paths import SOURCE

BIN = f"{PREFIX}/usr/bin"
ROOTS = {"_start", "_dl_start_user", "clone3", "clone", "thread_start", "runtime.goexit",
         "runtime.mstart", "runtime.mcall", "runtime.morestack", "runtime.rt0_go",
         "runtime.clone", "runtime.sigtramp"}
large = pytest.mark.machine(memory_mb=2000)


def assert_whole(host, remote, command, other_roots=0, least=99):
    """99% by the summary, and by perf. A stripped program has roots with no name."""
    host.use_empty_home()
    recorder = remote.run("-v", "record", *CLOCK, *UNWIND, "sh", "-c", command)
    found = [chain for chain in chains(host.data()) if chain.comm not in ("sh", "rm")]
    others = Counter(chain.frames[-1] for chain in found if chain.names[-1] not in ROOTS)
    print(whole_share(recorder), *re.findall(r"\d+ stacks end at .*", recorder.stderr),
          *others.most_common(25), sep="\n")

    assert len(found) > 200
    assert sum(count for _, count in others.most_common()[other_roots:]) <= 0.01 * len(found)
    assert whole_share(recorder)[0] >= least
    return found


@pytest.mark.kernels("6.12", "arm64")
@pytest.mark.boards(compat=True)
def test_python(guest, host, remote):
    python = install_python(guest)
    guest.put("/tmp/job.py", SOURCE / "scripts/workloads/job.py")
    # On ARM, neither its own entry nor that of ld.so has a name.
    is_arm = guest.kernel.userland == "arm"
    found = assert_whole(host, remote, f"exec {python} /tmp/job.py 6", other_roots=1 + is_arm)
    # On riscv64 the job is short, so the start of Python is a tenth of it.
    share = 0.8 if guest.kernel.machine == "riscv64" else 0.9
    assert sum(chain.names[-1] == ("[unknown]" if is_arm else "_start") and
               "Py_BytesMain" in chain.names for chain in found) > share * len(found)


@pytest.mark.kernels("arm64")
@pytest.mark.all_kernels("6.12", "arm64-16k", "arm64-newest")
@pytest.mark.boards(compat=True)
def test_xz_with_threads(guest, host, remote):
    python = install_python(guest).split()[0]
    found = assert_whole(host, remote, f"exec {BIN}/xz -T2 -1 --block-size=300k -c "
                         f"{python} > /dev/null", other_roots=3)
    assert len({chain.tid for chain in found}) > 1


@pytest.mark.slow
@large
def test_redis_under_load(guest, host, remote):
    install(guest, "programs", ["usr/bin/redis-server", "usr/bin/redis-benchmark",
                                "usr/bin/redis-cli"])
    found = assert_whole(host, remote, f"""cd /tmp; {BIN}/redis-server --save '' > log &
        until {BIN}/redis-cli ping; do sleep 1; done > /dev/null 2>&1
        {BIN}/redis-benchmark -q -n 3000 -P 8 > /dev/null; {BIN}/redis-cli shutdown; wait""",
                         other_roots=3)
    assert any("processCommand" in chain.names for chain in found)


@pytest.mark.slow
@large
def test_openssl_speed(guest, host, remote):
    install(guest, "programs", ["usr/bin/openssl"])
    assert_whole(host, remote, f"exec {BIN}/openssl speed -seconds 1 -bytes 8192 md5 sha1 sha256 "
                 "sha512 aes-128-cbc ghash rsa2048 ecdsap256 ecdhx25519 ed25519 > /dev/null",
                 other_roots=1)


@pytest.mark.slow
@large
def test_a_build_of_many_short_processes(guest, host, remote):
    install(guest, "programs", ["usr/bin/make", "usr/bin/g++-12", "usr/bin/as",
                                "usr/lib/gcc/x86_64-linux-gnu/12/cc1plus"])
    guest.put("/tmp/part.cc", """template<int n> struct Sum {
            static long of(long x) { return Sum<n - 1>::of(x * 3) + x % n; } };
        template<> struct Sum<0> { static long of(long x) { return x; } };
        long part(long x) { return Sum<PART>::of(x); }""")
    guest.put("/tmp/Makefile", f"%.o: ; {BIN}/g++-12 -B {BIN} -ffreestanding -nostdinc -O2 "
              "-D PART=$* -c part.cc -o $@")
    objects = " ".join(f"{part}.o" for part in range(1, 21))
    found = assert_whole(host, remote, f"exec {BIN}/make -s -j2 -C /tmp {objects}", other_roots=3)
    assert len({chain.tid for chain in found}) > 40


@pytest.mark.slow
@large
def test_node(guest, host, remote):
    install_node(guest)
    guest.put("/tmp/churn.js", SOURCE / "tests/programs/churn.js")
    found = assert_whole(host, remote, "cd /tmp; exec node --perf-basic-prof --expose-gc churn.js "
                         "20 150")
    assert any("_hot" in chain.names[0] and "node::Start" in chain.names for chain in found)


@pytest.mark.slow
@pytest.mark.kernels("6.12", "arm64")
@pytest.mark.boards
def test_gofmt_stripped(guest, host, remote):
    host.env["GOARCH"] = {"x86_64": "amd64", "aarch64": "arm64"}.get(guest.kernel.machine,
                                                                     guest.kernel.machine)
    guest.put("/tmp/gofmt", build_go(host, "gofmt", "-ldflags=-s -w", "cmd/gofmt"))
    guest.put("/tmp/in.go", go_root().parents[1] / "share/go-1.24/src/net/http/h2_bundle.go")
    # With no frame pointer, nothing leads from the scheduler's stack back to a goroutine's.
    limits = {"other_roots": 2} if guest.kernel.machine in ("x86_64", "aarch64") else \
        {"other_roots": 6, "least": 70}
    found = assert_whole(host, remote, f"exec /tmp/gofmt {'/tmp/in.go ' * 6} > /dev/null", **limits)
    assert any(chain.names[-1] == "runtime.goexit" and "go/parser.ParseFile" in chain.names
               for chain in found)
