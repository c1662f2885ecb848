# SPDX-License-Identifier: GPL-2.0
"""The module's sender: what it hands to the device, whom it serves, and where it runs."""

import re

from harness import numbered

TRACING = "/sys/kernel/tracing"
SAMPLE_SIZE = 104
RING_PAGES = 256

# struct scatterlist on x86-64, and the most entries that a packet has.
ENTRY_SIZE, LENGTH_AT, ENTRIES = 32, 12, 19


def ring_pages(trace):
    """The address of each struct page that perf allocated for a ring."""
    return {int(page, 16)
            for span in re.findall(r" ring_begins: (.*?) ring_made: ", trace, re.S)
            for page in re.findall(r" mm_page_alloc: page=(\w+) .* order=0 ", span)}


def queued(trace):
    """The page and length of each buffer that a virtio device was given to read."""
    for count, fields in re.findall(r" queue: .* count=(\d+) (.*)", trace):
        for page, length in re.findall(r"p\d+=(\w+) l\d+=(\d+)", fields)[:int(count)]:
            yield int(page, 16) & ~3, int(length)


def test_ring_pages_themselves_reach_the_device(guest, host, record):
    entries = " ".join(f"p{n}=+{n * ENTRY_SIZE}($arg2):x64 "
                       f"l{n}=+{n * ENTRY_SIZE + LENGTH_AT}($arg2):u32" for n in range(ENTRIES))
    guest.defer(f"cd {TRACING}; rmdir instances/pages; : > kprobe_events")
    guest.run(f"""set -e; cd {TRACING}; mkdir instances/pages
        echo 'p:pages/ring_begins rb_alloc' >> kprobe_events
        echo 'r:pages/ring_made rb_alloc' >> kprobe_events
        echo 'p:pages/queue virtqueue_add_outbuf count=$arg3:u32 {entries}' >> kprobe_events
        cd instances/pages; echo 0 > options/hash-ptr; echo 4096 > buffer_size_kb
        echo 'comm == "perfnet"' > events/kmem/mm_page_alloc/filter
        echo 'count > 1' > events/pages/queue/filter
        echo 1 > events/kmem/mm_page_alloc/enable; echo 1 > events/pages/enable""")

    with record("-B", "-m", str(RING_PAGES), "-e", numbered.EVENT) as receiver:
        guest.run(f"echo 0 > {TRACING}/instances/pages/events/kmem/enable; count 30000")
    trace = guest.run(f"cd {TRACING}/instances/pages; echo 0 > tracing_on; cat trace").stdout

    pages = ring_pages(trace)
    buffers = list(queued(trace))
    from_rings = sum(length for page, length in buffers if page in pages)
    assert RING_PAGES * 2 <= len(pages) <= (RING_PAGES + 8) * 2
    assert receiver.summary.samples > 5000
    assert from_rings >= receiver.summary.samples * SAMPLE_SIZE
