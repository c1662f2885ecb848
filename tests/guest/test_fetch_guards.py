# SPDX-License-Identifier: GPL-2.0
"""Beside programs and maps, a target serves jitdumps and debug files, and nothing else."""

import errno
import re
import struct
import zlib

import pytest

from harness.names import link, split
from lab.elf import build_id, objcopy, workload
from peers import wire
from peers.host import refusal
from peers.wire import Hold, Refused, Type

pytestmark = [pytest.mark.kernels("debug"), pytest.mark.mini]

SECRET = b"root:$y$only-a-test:19000::::::\n"


def mapped(guest, pid, path):
    """The address and the inode of a file's executable map."""
    found = re.search(rf"^(\w+)-\w+ r-xp \w+ \S+ (\d+) +{path}$", guest.read(f"/proc/{pid}/maps"),
                      re.M)
    return int(found[1], 16), int(found[2])


def inode(guest, path):
    return int(guest.run(f"stat -Lc %i {path}").stdout)


def hold_running(guest, peer, path, program):
    guest.put(path, program)
    pid = guest.start_ready(f"exec {path}").pid
    guest.run(f"kill -STOP {pid}")
    return peer.hold(Hold.MAPPED, pid, *mapped(guest, pid, path))


def hold_debug(peer, program, path, pid=0):
    while True:
        try:
            return peer.hold(Hold.DEBUG, pid, program, path=path)
        except Refused as refused:
            if refused.errno != errno.EINPROGRESS:
                raise


def with_link_to(host, program, name, content):
    """A user can put any checksum into a program of their own."""
    section = host.folder / "link"
    section.write_bytes(name.encode().ljust(8, b"\0") + struct.pack("<I", zlib.crc32(content)))
    return objcopy(program, host.folder / name, f"--add-section=.gnu_debuglink={section}")


def test_a_debug_file_must_be_that_of_a_held_program(guest, host, module):
    stripped, debug = split(link(host, "app"), "link")
    bare, bare_debug = split(link(host, "bare", "-Wl,--build-id=none"), "link")
    core = bytearray(bare_debug.read_bytes())
    core[16] = 4
    for path, content in (("right", debug), ("bare.debug", bare_debug), ("secret", SECRET),
                          ("core", bytes(core)), ("misnamed", bare_debug)):
        guest.put(f"/tmp/{path}", content)
    guest.run("ln -s /tmp/secret /tmp/link; mkfifo /tmp/fifo")

    peer = module.receive()
    no_link = objcopy(bare, host.folder / "no_link", "--remove-section=.gnu_debuglink")
    by_id, by_checksum, for_secret, for_core = (
        hold_running(guest, peer, f"/tmp/app{number}", program)
        for number, program in enumerate((stripped, bare,
                                          with_link_to(host, no_link, "secret", SECRET),
                                          with_link_to(host, no_link, "core", core))))
    right = hold_debug(peer, by_id, "/tmp/right")
    assert peer.read(right) == debug.read_bytes()
    assert peer.read(hold_debug(peer, by_checksum, "/tmp/bare.debug")) == bare_debug.read_bytes()

    answers = {refusal(hold_debug, peer, program, path, pid).args
               for program in (by_id, by_checksum, for_secret, for_core) for pid in (0, 1)
               for path in ("/tmp/secret", "/tmp/link", "/tmp/core", "/tmp/fifo", "/dev/zero",
                            "/proc/kcore", "/missing", "/guest/bin/count", "/tmp/misnamed")}
    answers.add(refusal(hold_debug, peer, by_id, "/tmp/bare.debug").args)
    answers.add(refusal(hold_debug, peer, by_checksum, "/tmp/right").args)
    # One answer for all, or it would tell which files exist.
    assert [number for number, _ in answers] == [errno.EACCES]
    for handle in (0, 999, right, peer.hold(Hold.VDSO), peer.hold(Hold.TMP, 1)):
        assert refusal(hold_debug, peer, handle, "/tmp/right").errno == errno.EBADF
    peer.end()


def test_a_jitdump_must_be_the_processs_own(guest, module):
    first, second = (guest.start_ready("exec runtime dump flush wait").pid for _ in range(2))
    path = f"/tmp/jit-{first}.dump"
    address, number = mapped(guest, first, path)
    guest.put("/tmp/secret", SECRET)
    guest.run(f"""cd /tmp; cp {path} others; chown 1000 others; cp {path} twice; ln twice linked
        ln -s {path} link""")

    peer = module.receive()
    content = guest.get(path)
    assert peer.read(peer.hold(Hold.DUMP, first, address, number)) == content
    assert peer.read(peer.hold(Hold.DUMP, first, 0, number, path=path)) == content

    answers = {refusal(peer.hold, Hold.DUMP, first, 0, inode(guest, other), path=other).args
               for other in ("/tmp/secret", "/tmp/others", "/tmp/linked", "/tmp/link",
                             f"/tmp/jit-{second}.dump", "/guest/bin/runtime")}
    answers.add(refusal(peer.hold, Hold.DUMP, first, 0, 0, path="/missing").args)
    answers.add(refusal(peer.hold, Hold.DUMP, first,
                        *mapped(guest, first, "/guest/bin/runtime")).args)
    assert [number for number, _ in answers] == [errno.EACCES]
    peer.end()


def test_an_empty_jitdump_is_held_and_served_once_it_is_one(guest, module):
    honest, other = (guest.start_ready("exec runtime dump wait flush wait") for _ in range(2))
    peer = module.receive()
    paths = {job.pid: f"/tmp/jit-{job.pid}.dump" for job in (honest, other)}
    held = {pid: peer.hold(Hold.DUMP, pid, *mapped(guest, pid, path))
            for pid, path in paths.items()}
    guest.run("touch /tmp/jit-1.dump")
    assert refusal(peer.hold, Hold.DUMP, honest.pid, 0, inode(guest, "/tmp/jit-1.dump"),
                   path="/tmp/jit-1.dump").errno == errno.EACCES

    guest.run(f"echo '{SECRET.decode()}' >> {paths[other.pid]}")
    honest.signal("USR1")
    honest.wait_for_output("ready\nready")
    assert peer.read(held[honest.pid]) == guest.get(paths[honest.pid]) != b""
    assert refusal(peer.read, held[other.pid]).errno == errno.EACCES
    peer.end()


def test_a_held_tmp_serves_only_the_processs_map(guest, module):
    job = guest.start_ready("exec spin")
    peer = module.receive()
    tmp = peer.hold(Hold.TMP, job.pid)
    assert peer.hold(Hold.TMP, job.pid) == tmp
    job.kill()

    guest.put("/tmp/secret", SECRET)
    for make in ("ln -s /tmp/secret $map", "ln /tmp/secret $map", "mkfifo $map",
                 "cp /tmp/secret $map; chown 1000 $map"):
        guest.run(f"set -e; map=/tmp/perf-{job.pid}.map; rm -f $map; {make}")
        assert refusal(peer.hold, Hold.JIT_IN, address=tmp, path="secret"), make
    guest.put(f"/tmp/perf-{job.pid}.map", "1000 10 jitted\n")
    held = peer.hold(Hold.JIT_IN, address=tmp, path="secret")
    assert peer.read(held) == b"1000 10 jitted\n"
    assert refusal(peer.hold, Hold.JIT_IN, address=held).errno == errno.EBADF
    peer.end()


def test_only_a_host_that_may_probe_gets_a_program_by_its_path_alone(guest, module):
    guest.put("/tmp/secret", SECRET)
    keyless = module.receive()
    assert refusal(keyless.hold, Hold.PROBED, path="/guest/bin/spin").errno == errno.EPERM
    keyless.end()
    keyless.close()
    guest.rmmod()

    module.listen()
    peer = module.dial()
    peer.begin()
    reply = peer.ask(Type.HOLD, wire.HOLD.pack(Hold.PROBED, 0, 0, 0, 0, b"")
                     + wire.texts("/guest/bin/spin"))
    assert wire.HELD.unpack_from(reply)[-1].hex() == build_id(workload("spin"))
    for path in ("/tmp/secret", "/proc/kallsyms", "/dev/zero"):
        assert refusal(peer.hold, Hold.PROBED, path=path).errno == errno.ENOEXEC
    peer.end()
