# SPDX-License-Identifier: GPL-2.0
"""A file that perfnet holds keeps its space when it is deleted, so that space is bounded."""

import errno
import secrets

import pytest

from harness.names import USER_CLOCK, hot_names
from lab.elf import build_id, workload
from peers import wire
from peers.host import refusal
from peers.wire import Hold, Type
from vm.wait import wait_until

FOLDER = "/tmp/small"
SPIN_ID = bytes.fromhex(build_id(workload("spin")))


def mount_tmpfs(guest):
    guest.mount(FOLDER, "-t tmpfs -o size=64m")


def mount_disk(guest):
    guest.modprobe("crc32c_generic", "ext4", "loop")
    guest.run(f"""set -e; mkdir {FOLDER}; truncate -s 68M /tmp/disk; mke2fs -F -m 0 /tmp/disk
        mount -t ext4 -o loop /tmp/disk {FOLDER}""")
    guest.defer(f"umount {FOLDER}")


def free_mib(guest):
    return int(guest.run(f"df -m {FOLDER}").stdout.split()[-3])


def write_program(guest, name, mib, identity=SPIN_ID):
    """spin, with zeros at its end."""
    octal = "".join(f"\\{byte:03o}" for byte in identity)
    place = workload("spin").read_bytes().index(SPIN_ID)
    guest.run(f"""set -e; cd {FOLDER}; cp /guest/bin/spin {name}; fallocate -l {mib}M {name}
        printf '{octal}' | dd of={name} bs=1 seek={place} conv=notrunc status=none""")
    return f"{FOLDER}/{name}"


@pytest.mark.mini
def test_programs_that_are_built_run_and_deleted_keep_names_and_no_space(guest, host, record):
    mount_tmpfs(guest)
    names = [f"build{number}" for number in range(6)]
    with record(*USER_CLOCK, "-v") as receiver:
        for name in names:
            path = write_program(guest, name, 14, secrets.token_bytes(20))
            program = guest.start(f"exec {path} 1000000")
            guest.wait_for_cpu_time(program.pid, ms=100)
            wait_until(lambda: path in receiver.fetched, "the fetch")
            program.kill()
            guest.run(f"rm {path}")
            wait_until(lambda: free_mib(guest) == 64, "the space", interval=0.1)
    found = hot_names(host.data())
    assert {found[name] for name in names} == {"spin_loop"}


@pytest.mark.parametrize("mount, cost", [(mount_tmpfs, "for held files"), (mount_disk, "disk")])
@pytest.mark.mini(slow=True)
def test_deleted_files_keep_half_of_the_free_space_at_most(guest, module, mount, cost):
    """This host never fetches or releases anything."""
    mount(guest)
    paths = [write_program(guest, f"old{number}", 12) for number in range(4)]
    module.listen()
    peer = module.dial()
    peer.begin()
    handles = [peer.hold(Hold.PATH, build_id=SPIN_ID, path=path) for path in paths]
    guest.run(f"rm {FOLDER}/old*")

    wait_until(lambda: int(guest.status()[cost].split()[0]) >> 10 == 24 and free_mib(guest) > 32,
               "two files to be let go", interval=0.2)
    kept = [handle for handle, in wire.VALUE.iter_unpack(peer.ask(Type.URGENT))]
    assert len(kept) == 2
    for handle in handles:
        request = wire.READ.pack(handle, 0, 4)
        if handle in kept:
            assert peer.ask(Type.READ, request) == b"\x7fELF"
        else:
            assert refusal(peer.ask, Type.READ, request).errno == errno.EIDRM

    # The workload takes what is left, and so gets the rest too.
    guest.run(f"fallocate -l {free_mib(guest) - 2}M {FOLDER}/growing")
    wait_until(lambda: free_mib(guest) > 12, "more space", interval=0.2)
    peer.end()


@pytest.mark.mini(slow=True)
def test_a_deleted_program_that_still_runs_is_kept_on_a_full_disk(guest, host, record):
    """Letting it go would free nothing."""
    mount_tmpfs(guest)
    path = write_program(guest, "upgraded", 8, secrets.token_bytes(20))
    program = guest.start(f"exec {path} 1000000")
    guest.wait_for_cpu_time(program.pid, ms=10)
    guest.run(f"rm {path}; fallocate -l 55M {FOLDER}/rest")
    with record(*USER_CLOCK):
        guest.wait_for_cpu_time(program.pid, ms=100)
        guest.let_time_pass()
    assert hot_names(host.data())["upgraded"] == "spin_loop"
