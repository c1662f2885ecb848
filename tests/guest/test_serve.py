# SPDX-License-Identifier: GPL-2.0
"""receive --serve with real targets among many simulated ones."""

from harness import numbered
from harness.serve import serve, served, simulated, spins, stop, workers_of
from lab.host import memory_of
from lab.recorders import PATIENT, MiniRecorder
from peers.wire import Type
from vm.network import DEST
from vm.wait import wait_until


def only_stream(stream):
    descriptor = numbered.FIRST_STREAM + stream
    return f"""'record="-e {numbered.EVENT} --filter fd=={descriptor}"'"""


def events_in(host, path):
    if path.name.startswith("target"):
        return spins(host, path)
    [numbers] = numbered.streams(host.data(path)).values()
    return len(numbers)


def test_two_hundred_targets_at_once(guest, host):
    """Two are real: the module, and the mini recorder under another host name."""
    server = serve(host)
    guest.insmod(f"{DEST} {only_stream(0)}")
    mini = guest.start(f"""exec unshare -u sh -c 'hostname second; exec "$@"' sh \
        {MiniRecorder().install(guest)} {PATIENT} {DEST} {only_stream(1)}""")
    wait_until(lambda: "recording for" in mini.output()[1], "the mini recorder", interval=0.1)
    targets = [simulated(f"target{number}").call() for number in range(198)]
    counter = guest.start("count 1000; count -s 1 2000")
    for number, target in enumerate(targets):
        target.wait_until_running().send_samples(1 + number)
    counter.wait()

    workers = workers_of(server)
    memory = sum(memory_of(pid, "smaps_rollup", "Pss") for pid in [server.popen.pid, *workers])
    print(f"{len(workers)} recordings take {memory >> 20} MiB")
    assert len(workers) == 200 and memory < 200 << 20

    # The first is stuck in a request until all the others are done.
    stalled, *others = targets
    stalled.hooks[Type.STOP] = lambda _: None
    stalled.finish()
    wait_until(lambda: Type.STOP in stalled.asked, "the stall")
    for target in others:
        target.finish()
    guest.rmmod()
    mini.signal("TERM")
    mini.wait()
    for target in others:
        target.wait_until_ended()
    stalled.link.send(Type.REPLY)
    stalled.wait_until_ended()

    assert "cut short" not in stop(server).stderr
    assert served(host, events_in) == {"guest.data": 1000, "second.data": 2000} | {
        f"target{number}.data": 1 + number for number in range(198)}
