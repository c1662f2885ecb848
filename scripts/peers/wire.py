# SPDX-License-Identifier: GPL-2.0
"""The numbers and layouts of include/uapi/perfnet/wire.h."""

from enum import IntEnum
from struct import Struct

MAGIC = b"perfnet\0"
VERSION = 1
NO_ID = bytes(16)

MAX_REQUEST = 128 << 10
MAX_REPLY = 8 << 20
MAX_READ = 256 << 10
MAX_RING = 1 << 30
MAX_EVENTS = 4096
MAX_SLOTS = 1 << 18
MAX_CPUS = 8192
MAX_HOLDS = 4096
MAX_FILE = 4 << 30
MAX_PROBES = 128
MAX_RESUME_MS = 24 * 3600 * 1000
HEARTBEAT_SECONDS = 4

HELLO_HOST, HELLO_KEYED, HELLO_BIG_ENDIAN = 1, 2, 4
CAP_SPLICE, CAP_FOLLOW, CAP_NAMES, CAP_COMPACT, CAP_UNWIND, CAP_BLOCKED = 1, 2, 8, 32, 64, 128
CAP_TASKS = 256
LACKS_LOST_COUNT = 1
HOST_PROOF, TARGET_PROOF, HOST_KEY, TARGET_KEY = 1, 2, 3, 4
FRAME_OPTIONAL = 1
GRANT_PROBES, GRANT_EXEC = 1, 2
OPEN_FOLLOW, OPEN_ONE_ID, OPEN_COMPACT, OPEN_UNWIND = 1, 8, 16, 32
FOLLOW_NAMES, FOLLOW_USER = 4, 8
RING_BACKWARD, RING_COMPACT = 1, 2
NO_LEADER = 0xffffffff
WALK_DONE = 2
BEGIN_NO_DELAY, BEGIN_EXEC_FLUSH, BEGIN_RING_LOSS = 2, 4, 8
STATE_ENDING, STATE_GONE, STATE_EXITED = 1, 2, 4
STATE_URGENT, STATE_GAPS, STATE_UNINHERITED, STATE_TABLES = 8, 16, 32, 64

HELLO = Struct("<8sHHI32s16s16s")
FRAME = Struct("<IHH")
SEAL = Struct("<Q32s")
VALUE = Struct("<Q")
POSITION = Struct("<I4xQ")
INFO = Struct("<QIIII72s72s72s")
BEGIN = Struct("<16sIIIII4x")
RINGS = Struct("<4I")
CLOCK = Struct("<QQ")
MODULE = Struct("<QQQQQ16s64s")
OPEN = Struct("<IIIIII")
SLOT = Struct("<QI4x")
RANGE = Struct("<II")
COUNT = Struct("<QQQQ")
GAP = Struct("<III4x")
CURSOR = Struct("<IIIIQI4x")
HOLD = Struct("<IIQQB3x20s")
HELD = Struct("<QQQB3x20s")
READ = Struct("<QQI4x")
PROBE = Struct("<II")
TABLE_PIECE = Struct("<III4x")
BLOCKED = Struct("<IIc7x")
THREAD_COUNT = Struct("<IIQQQ")
TASK = Struct("<II14Q")
STATE = Struct("<IIQQQ")


class Type(IntEnum):
    ACK = 1
    INFO = 2
    OPTIONS = 3
    STATUS = 4
    META = 5
    META_LIST = 6
    KALLSYMS = 7
    BEGIN = 8
    END = 9
    RESUME = 16
    CLOCK = 17
    MODULES = 18
    MODULE_SYMBOLS = 19
    FOLLOW = 20
    OPEN = 21
    ENABLE = 22
    RUNNING = 23
    WALK = 24
    FLUSH = 25
    STOP = 26
    COUNTS = 27
    HOLD = 28
    READ = 29
    RELEASE = 30
    SPAWN = 31
    EXEC = 32
    SIGNAL = 33
    OUTPUT = 34
    PROBE = 35
    IDENTIFY = 36
    SNAPSHOT = 37
    KSYMBOL = 38
    URGENT = 39
    GAPS = 40
    RINGS = 41
    WANTED = 42
    TABLE = 43
    BLOCKED = 44
    DISABLE = 45
    THREAD_COUNTS = 46
    TASKS = 47
    USER = 48
    CGROUP = 49
    TIMES = 50
    REPLY = 128
    ERROR = 129
    DATA = 130
    ROUND = 131
    STATE = 132
    FILE = 133


class Hold(IntEnum):
    MAPPED = 0
    PATH = 1
    VDSO = 2
    JIT = 3
    AGAIN = 4
    DUMP = 5
    TMP = 6
    JIT_IN = 7
    DEBUG = 8
    PROBED = 9


UNSEALED = (Type.DATA, Type.FILE)
# Numbers that no version has given a meaning yet.
FUTURE_REQUEST, FUTURE_NOTICE = 120, 250


class Refused(Exception):
    """An ERROR frame."""

    def __init__(self, errno: int, sentence: str = "") -> None:
        super().__init__(errno, sentence)
        self.errno = errno
        self.sentence = sentence


def texts(*strings: str) -> bytes:
    return b"".join(string.encode() + b"\0" for string in strings)


def text_of(field: bytes) -> str:
    return field.split(b"\0")[0].decode(errors="replace")


def positions(by_ring: dict[int, int]) -> bytes:
    return b"".join(POSITION.pack(*item) for item in by_ring.items())


def frame(kind: int, payload: bytes = b"", flags: int = 0) -> bytes:
    """Without a seal."""
    return FRAME.pack(len(payload), kind, flags) + payload
