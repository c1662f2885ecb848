# SPDX-License-Identifier: GPL-2.0
"""Under PREEMPT_RT, a spinlock or a wake-up can sleep. The kernel warns if perfnet uses one where
it must not, which fails the test. Many tests in other files run on this kernel too."""

import pytest

from harness.live import interrupt
from harness.saboteur import sabotage
from vm.wait import wait_until

pytestmark = pytest.mark.kernels("rt")

# Each takes its samples where nothing may sleep.
EVENTS = {
    "under the run queue's lock": "sched:sched_switch",
    "in the scheduler's own event": "context-switches/period=1/",
    "in a hard interrupt": "cpu-clock/freq=499/",
    "in a tracepoint": "sched:sched_process_exec",
    "in a kprobe": "kprobe:wake_up_new_task",
}


def test_a_wake_up_in_a_tracepoints_probe_is_noticed(guest):
    """Without this, the other tests could pass on a kernel that checks nothing."""
    sabotage(guest, "wake_in_probe=1")
    guest.run("true")
    assert "sleeping function called from invalid context" in guest.finish_test()
    # After its first report, a kernel may leave checks off.
    guest.reboot()


@pytest.mark.parametrize("event", EVENTS.values(), ids=EVENTS)
def test_a_followed_process_forks_execs_and_marks(guest, host, remote, event):
    """Each sample passes the task filter and wakes the sender, and so does each new program."""
    parent = guest.start_ready("echo ready; while :; do spin 20; echo beat > /dev/perfnet; done")
    recorder = remote.begin("record", "-e", event, "-g", "--no-delay", "-p", str(parent.pid))
    wait_until(lambda: host.data().path.read_bytes().count(b"beat\0") > 5, "some markers")
    interrupt(recorder)

    samples = host.data().samples()
    assert "perfnet:marker" in {sample.event for sample in samples}
    assert {sample.event for sample in samples} - {"perfnet:marker"}
