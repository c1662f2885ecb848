# SPDX-License-Identifier: GPL-2.0
"""The host checks the module's stacks, finishes its dumps, and sends it tables."""

import errno
import re
import struct
import subprocess
import time

import pytest

from harness.stacks import UNWIND, chains, whole_share
from peers import compact, records, unwind, wire
from peers.machine import MAP_START, PID, Program
from peers.target import Target
from peers.unwind import End
from peers.wire import Refused, Type
from vm.wait import wait_until

STACK = 0x7ffe_0000_0000
MS = 1_000_000
NUMBER = 7

# Each call returns to the label after it. Those of outer() go on to _start.
SOURCE = """
    .globl _start
    .macro function name; .type \\name, @function; \\name: .cfi_startproc; .endm
    .macro end name; .cfi_endproc; .size \\name, . - \\name; .endm
    function _start; .cfi_undefined rip; call outer; in_start: hlt; end _start
    function outer; sub $40, %rsp; .cfi_def_cfa_offset 48; call inner; in_outer: hlt; end outer
    function inner; push %rbx; .cfi_def_cfa_offset 16; in_inner: hlt; end inner
    function unknown; .cfi_escape 0x0f, 1, 0x96; in_unknown: hlt; end unknown
    .rept 20000; .cfi_startproc; push %rbx; .cfi_def_cfa_offset 16; ret; .cfi_endproc; .endr
"""


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """The program, and the addresses of its labels, which then leave its symbols."""
    path = tmp_path_factory.mktemp("app") / "app"
    subprocess.run(["gcc", "-static", "-nostdlib", "-Wl,--build-id", "-xassembler", "-",
                    "-o", path], input=SOURCE, text=True, check=True)
    labels = re.findall(r"^(\w+) t in_(\w+)$", subprocess.check_output(["nm", path], text=True),
                        re.M)
    subprocess.run(["objcopy", "--wildcard", "--strip-symbol=in_*", path], check=True)
    return Program(content=path.read_bytes()), {name: int(value, 16) for value, name in labels}


class Board:
    def __init__(self, host, app, *options, **hooks):
        self.host, (self.program, self.at) = host, app
        self.receiver = host.receive("-v", "-e", "cpu-clock", *(options or UNWIND))
        self.target = Target(program=self.program, caps=wire.CAP_COMPACT | wire.CAP_UNWIND,
                             hooks={Type[name]: hook for name, hook in hooks.items()})
        self.target.call().wait_until_running()
        self.whole = [self.at["inner"], self.at["outer"] - 1, self.at["start"] - 1]

    def samples(self, *stacks, when=0):
        return b"".join(unwind.sample(when or time.monotonic_ns(), PID, self.at["inner"], stack)
                        for stack in stacks)

    def send(self, *stacks, when=0):
        self.target.send_data(self.samples(*stacks, when=when), compact.RING)

    def want_table(self):
        self.target.link.send(Type.STATE, wire.STATE.pack(wire.STATE_TABLES, 0, 0, 0, 0))

    def finish(self, status=0):
        self.target.finish()
        self.target.wait_until_ended()
        self.receiver.wait(status)
        return [" ".join(chain.names) for chain in chains(self.host.data())]


class Tables:
    """The module's side of WANTED and TABLE."""

    def __init__(self, program, refusal=None):
        self.entry = wire.VALUE.pack(NUMBER) + records.mapping(PID, MAP_START, 1 << 20,
                                                               program.build_id, program.path)
        self.refusal, self.pieces, self.sizes = refusal, [], []

    def wanted(self, _):
        return self.entry * (not self.sizes or not self.sizes[-1])

    def table(self, payload):
        number, size, offset = wire.TABLE_PIECE.unpack_from(payload)
        self.sizes.append(size)
        if self.refusal:
            raise self.refusal
        assert (number, offset) == (NUMBER, len(self.data))
        self.pieces.append(payload[wire.TABLE_PIECE.size:])
        return b""

    @property
    def data(self):
        return b"".join(self.pieces)

    def has_all(self):
        return self.pieces and len(self.data) == self.sizes[-1] > 0


def test_frames_and_dumps_give_the_same_chain_wherever_the_module_stopped(host, app):
    board = Board(host, app)
    inner, outer, start = board.whole
    board.send(unwind.stack(board.whole),
               unwind.stack([], End.NOT_YET,
                            rest=unwind.dump(inner, STACK, [0, outer + 1, *[0] * 5, start + 1])),
               unwind.stack([inner], End.NOT_YET,
                            rest=unwind.dump(outer, STACK, [*[0] * 5, start + 1], in_call=True)),
               unwind.stack([], End.NO_USER))
    assert board.finish() == ["inner outer _start"] * 3
    assert "perfnet: 100.0% of 3 user stacks are whole\n" in board.receiver.stderr
    assert "dumps of" not in board.receiver.stderr


@pytest.mark.parametrize("label, words, chain, reason", [
    ("inner", [0, 0x5555_0000_1000], "inner", "a frame that leads to no caller, as in /opt/sim"),
    ("inner", [], "inner", "a dump that had no room for more"),
    ("unknown", [1] * 8, "unknown", "code with no unwind information, as in /opt/simulated/app"),
])
def test_a_chain_that_ends_early_has_no_false_frame_and_is_counted(host, app, label, words, chain,
                                                                   reason):
    board = Board(host, app)
    cut = unwind.stack([], End.NOT_YET, rest=unwind.dump(board.at[label], STACK, words))
    board.send(unwind.stack(board.whole), cut, cut, unwind.stack(board.whole[:2], End.UNREADABLE))
    assert board.finish() == ["inner outer _start", chain, chain, "inner outer"]
    assert whole_share(board.receiver) == (25, 4)
    assert re.search(f"; of the other 3, 2 end at .*{reason}", board.receiver.stderr)


def test_a_map_that_is_younger_than_the_modules_index_ends_the_stack(host, app):
    board = Board(host, app)
    now, path = time.monotonic_ns(), board.program.path

    def remap(start, when):
        board.target.send_data(board.target.tracked(
            records.mapping(PID, start, 1 << 20, board.program.build_id, path), PID, when))

    # The same code in the same place, as after mprotect, changes nothing.
    remap(MAP_START, now)
    board.send(unwind.stack(board.whole, age_ns=50 * MS), when=now + 10 * MS)
    remap(MAP_START - 4096, now + 20 * MS)
    remap(MAP_START, now + 30 * MS)
    # One index is from just before that map, and one from just after it.
    board.send(*(unwind.stack(board.whole, age_ns=970 * MS + more) for more in (10_000, -10_000)),
               when=now + 1000 * MS)
    assert board.finish() == ["inner outer _start", "inner", "inner outer _start"]
    assert "1 end at code that had just been mapped in the place of other" in board.receiver.stderr


def test_no_chain_is_longer_than_the_depth_whatever_the_target_sends(host, app):
    board = Board(host, app, "--call-graph", "unwind,2")
    board.send(unwind.stack(board.whole * 2000), unwind.stack(board.whole[:1], 200),
               unwind.stack(board.whole[:1], End.NOT_YET, rest=bytes(8)))
    assert board.finish() == ["inner outer", "inner", "inner"]
    assert whole_share(board.receiver) == (0, 3)


@pytest.mark.parametrize("stack", [b"", struct.pack("<H6x", 0), struct.pack("<H6x", 16),
                                   unwind.stack([1]) + bytes(8)],
                         ids=["none", "empty", "short", "long"])
def test_a_stack_of_the_wrong_size_breaks_the_protocol(host, app, stack):
    board = Board(host, app)
    # No round follows, since the host may have hung up by then.
    board.target.link.send(Type.DATA, wire.POSITION.pack(compact.RING, 0)
                           + board.samples(unwind.stack(board.whole), stack))
    assert "a compact record is malformed" in board.receiver.wait(1).stderr
    assert [len(chain.frames) for chain in chains(host.data())] == [3]


def test_a_file_that_cannot_be_had_is_named_and_the_module_stops_asking(host, app):
    def refuse(_):
        raise Refused(errno.ESRCH)

    tables = Tables(app[0])
    board = Board(host, app, HOLD=refuse, WANTED=tables.wanted, TABLE=tables.table)
    board.want_table()
    wait_until(tables.has_all, "a table")
    board.send(unwind.stack([], End.NOT_YET, rest=unwind.dump(board.at["inner"], STACK, [])))
    board.finish()
    assert tables.sizes == [0, 0, 8]
    assert "a file that the host could not get, as in /opt/simulated/app" in board.receiver.stderr


def test_a_table_is_small_and_comes_from_the_cache_the_second_time(host, app):
    def upload():
        tables = Tables(app[0])
        board = Board(host, app, WANTED=tables.wanted, TABLE=tables.table)
        board.want_table()
        wait_until(tables.has_all, "the table")
        board.finish()
        return tables.data, "made the unwind table" in board.receiver.stderr

    table, was_made = upload()
    rows = struct.unpack_from("<4xI", table)[0]
    assert was_made and rows > 40000 and len(table) < 6.1 * rows
    assert upload() == (table, False)

    cached, = host.home.glob(".debug/opt/**/perfnet-unwind-*")
    cached.write_bytes(table[:-2])
    assert upload() == (table, True)


def test_samples_are_acked_in_the_middle_of_an_upload(host, app):
    """The target has a ring's worth of samples at each piece, and so needs an ack for each."""
    tables, acked_before_the_end = Tables(app[0]), []

    def table(payload):
        sent = board.target.sent[compact.RING]
        board.send(*[unwind.stack(board.whole)] * 400)
        acked_before_the_end.append(sent - board.target.acked[compact.RING])
        return tables.table(payload)

    board = Board(host, app, *UNWIND, "-m", "32", WANTED=tables.wanted, TABLE=table)
    board.want_table()
    wait_until(tables.has_all, "the table")
    assert len(board.finish()) == 400 * len(tables.pieces)
    assert len(tables.pieces) >= 10 and max(map(len, tables.pieces)) <= 24 << 10
    # No more than the pieces that were on their way already came before an ack.
    assert max(acked_before_the_end) <= 3 * board.target.sent[compact.RING] / len(tables.pieces)


def test_the_recording_ends_on_time_while_a_file_is_still_being_fetched(host, app):
    program = Program(content=app[0].content + bytes(8 << 20))
    tables, read_at_stop = Tables(program), []

    def read(payload):
        if board.target.bytes_read > 1 << 20:
            board.target.finish()
        return board.target.reply(Type.READ, payload)

    def stop(payload):
        read_at_stop.append(board.target.bytes_read)
        return board.target.reply(Type.STOP, payload)

    board = Board(host, (program, app[1]), WANTED=tables.wanted, TABLE=tables.table, STOP=stop)
    board.target.hooks[Type.READ] = read
    board.want_table()
    board.receiver.wait()
    assert 1 << 20 < read_at_stop[0] < 3 << 20


def test_a_table_that_does_not_fit_gets_one_notice(host, app):
    tables = Tables(app[0], Refused(errno.ENOMEM, "the target has no memory left for it"))
    board = Board(host, app, WANTED=tables.wanted, TABLE=tables.table)
    board.want_table()
    wait_until(lambda: "stays on the host" in board.receiver.stderr, "the notice")
    board.finish()
    assert board.receiver.stderr.count("more bytes: the target has no memory left for it") == 1


@pytest.mark.parametrize("caps, options, cause", [
    (wire.CAP_COMPACT, (), "the target runs the mini recorder or an older module"),
    (wire.CAP_COMPACT | wire.CAP_UNWIND, ("-d",), "its samples have data addresses"),
    (wire.CAP_COMPACT | wire.CAP_UNWIND, ("--writer=kernel",), "--writer=kernel asks for it"),
])
def test_dumps_stand_in_with_one_notice(host, caps, options, cause):
    receiver = host.receive("-e", "cpu-clock,task-clock", *UNWIND, *options)
    target = Target(caps=caps).call().wait_until_running()
    target.finish()
    notice = f"from dumps of 16384 bytes, at a higher cost: {cause}"
    assert receiver.wait().stderr.count(notice) == 1
    attr = target.events[0][0]
    assert attr.sample_type & records.STACK_USER and not attr.max_stack
    assert "STACK_USER" not in host.data().attr()["sample_type"]


@pytest.mark.parametrize("frames, hinted", [(2, True), (3, False)])
def test_short_chains_by_frame_pointers_get_a_hint(host, frames, hinted):
    receiver = host.receive("-e", "cpu-clock", "-g")
    target = Target().call().wait_until_running()
    target.send_data(target.sample(depth=frames) * 60 + target.sample(depth=9) * 40)
    target.finish()
    receiver.wait()
    assert ("60% of the user stacks end after one or two frames" in receiver.stderr) == hinted
    assert ("use --call-graph unwind" in receiver.stderr) == hinted
