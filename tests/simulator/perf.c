// SPDX-License-Identifier: GPL-2.0
/* CPUs, events and rings. A sample has 24 bytes: a header, the event's id and a serial number. */
#include <perfnet/compact.h>

#include "core/blocked.h"
#include "core/event.h"
#include "core/recording.h"
#include "file.h"

#define MOST_EVENTS	64

struct perfnet_os_ring {
	struct perf_event_mmap_page control;
	struct perfnet_waker *waker;
	enum perfnet_wakeup wakeup;
	bool paused;			/* of a compact ring */
	u64 woken_at, sent_until;
	u8 data[];
};

static struct {
	struct file *events;
	unsigned int nr_events;
	struct perfnet_waker *waker;	/* the recording's */
	bool offline[SIM_CPUS];
	unsigned int epochs[SIM_CPUS];
	u64 serials[SIM_CPUS];
	u64 last_id;
} machine;

void sim_perf_reset(void)
{
	assert(!machine.events);
	memset(&machine, 0, sizeof(machine));
}

static void write_sample(struct file *event, u64 serial)
{
	const u64 record[] = { PERF_RECORD_SAMPLE | 24ULL << 48, event->id, serial };
	const struct perfnet_ring *to = event->compact_ring ?: event->ring;
	struct perfnet_os_ring *ring = to->os;
	bool paused = to->owner ? to->owner->paused : ring->paused;
	u64 size = to->span.size, head = ring->control.data_head;
	u64 tail = ring->control.data_tail;
	bool backward = event->attr.write_backward;

	/* The socket may still need whatever the host has not acked. */
	assert(tail <= ring->sent_until);
	event->count++;
	if (paused || (!backward && head + sizeof(record) - tail > size)) {
		event->lost++;
		return;
	}

	ring->control.data_head += backward ? -sizeof(record) : sizeof(record);
	head = backward ? ring->control.data_head : head;
	for (size_t i = 0; i < ARRAY_SIZE(record); i++)
		memcpy(ring->data + (head + 8 * i) % size, &record[i], 8);

	if (!backward && (event->attr.wakeup_events ||
			  head - ring->woken_at >= perfnet_ring_watermark(to))) {
		ring->woken_at = head;
		perfnet_os_wake(ring->waker, ring->wakeup);
	}
}

void sim_perf_sample(u32 cpu, u32 count)
{
	for (; count && !machine.offline[cpu]; count--, machine.serials[cpu]++) {
		for (struct file *event = machine.events; event; event = event->next) {
			if (event->cpu == (int)cpu && event->enabled && !event->dead && event->ring)
				write_sample(event, machine.serials[cpu]);
		}
	}
}

void sim_perf_hotplug(u32 cpu)
{
	machine.offline[cpu] = !machine.offline[cpu];
	for (struct file *event = machine.events; event; event = event->next)
		event->dead |= event->cpu == (int)cpu && event->tid < 0;
	machine.epochs[cpu] += !machine.offline[cpu];
	if (machine.waker && !machine.offline[cpu])
		perfnet_os_wake(machine.waker, PERFNET_WAKEUP_HOTPLUG);
}

void sim_perf_mmap(void)
{
	for (struct file *event = machine.events; event; event = event->next) {
		if (event->wakes_for_mmap && !event->paused && !event->dead)
			perfnet_os_wake(machine.waker, PERFNET_WAKEUP_MMAP);
	}
}

struct file *perfnet_os_perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu,
				  struct file *leader, struct file *cgroup)
{
	struct file *event;

	assert(!attr->sigtrap && !attr->sig_data && !attr->aux_output && !attr->aux_sample_size);
	assert(attr->size == sizeof(*attr) && attr->type != SIM_PROBE_PMU && cpu < SIM_CPUS);
	if (cpu >= 0 && tid < 0 && machine.offline[cpu])
		return ERR_PTR(-ENODEV);

	if (machine.nr_events == MOST_EVENTS)
		return ERR_PTR(-EMFILE);
	event = perfnet_alloc(sizeof(*event));
	if (!event)
		return ERR_PTR(-ENOMEM);

	*event = (struct file) { machine.events, *attr, cpu, tid, .id = ++machine.last_id };
	machine.events = event;
	machine.nr_events++;
	return event;
}

void perfnet_os_perf_close(struct file *closed)
{
	struct file **link = &machine.events;

	assert(!closed->hooked);
	for (struct file *event = machine.events; event; event = event->next)
		assert(!event->ring || event->ring->owner != closed);

	while (*link && *link != closed)
		link = &(*link)->next;
	assert(*link);
	*link = closed->next;
	machine.nr_events--;
	free(closed);
}

int perfnet_os_perf_ioctl(struct file *event, unsigned int command, unsigned long arg)
{
	if (command == PERF_EVENT_IOC_PAUSE_OUTPUT)
		event->paused = arg;
	else
		event->enabled = command == PERF_EVENT_IOC_ENABLE;
	return 0;
}

int perfnet_os_perf_set_filter(struct file *event, const char *filter)
{
	return *filter == '!' ? -EINVAL : 0;
}

int perfnet_os_perf_attach(struct file *event, struct perfnet_ring *ring, u64 *id)
{
	event->ring = ring;
	event->id = *id ?: event->id;
	*id = event->id;
	return 0;
}

void perfnet_os_perf_read(struct file *event, struct perfnet_totals *totals)
{
	totals->value += event->count;
	totals->lost += event->lost;
}

u64 perfnet_os_perf_lost(struct file *event)
{
	return event->lost;
}

void perfnet_os_synchronize(bool expedited)
{
}

int perfnet_os_ring_map(struct perfnet_ring *ring, bool writable, struct perfnet_request *req)
{
	ring->os = perfnet_zalloc(sizeof(*ring->os) + ring->span.size);
	if (!ring->os)
		return -ENOMEM;
	ring->control = &ring->os->control;
	return 0;
}

void perfnet_os_ring_unmap(struct perfnet_ring *ring)
{
	free(ring->os);
}

int perfnet_os_ring_watch(struct perfnet_ring *ring, struct perfnet_waker *waker,
			  enum perfnet_wakeup wakeup)
{
	ring->os->waker = waker;
	ring->os->wakeup = wakeup;
	if (wakeup == PERFNET_WAKEUP_MMAP)
		ring->owner->wakes_for_mmap = true;
	return 0;
}

u64 perfnet_os_ring_word(const struct perfnet_ring *ring, size_t offset)
{
	u64 word;

	assert(offset < ring->span.size && !(offset % 8));
	memcpy(&word, ring->os->data + offset, sizeof(word));
	return word;
}

void perfnet_os_ring_poke(const struct perfnet_ring *ring __always_unused,
			  const struct perfnet_ring_config *config __always_unused)
{
}

u32 perfnet_os_lacks(void)
{
	return PERFNET_LACKS_BUILD_IDS;
}

static u64 lost_by_writer(const struct perfnet_stages *stages __always_unused)
{
	return 0;
}

int perfnet_os_send_ring(struct perfnet_conn *conn, const void *header, size_t header_len,
			 const struct perfnet_ring *ring, u64 offset, u64 len)
{
	u64 first = perfnet_span_run(&ring->span, offset, len);
	struct kvec parts[] = {
		{ (void *)header, header_len },
		{ ring->os->data + offset % ring->span.size, first },
		{ ring->os->data, len - first },
	};

	assert(len <= ring->span.size);
	if (!perfnet_ring_is_backward(ring)) {
		assert(offset >= ring->control->data_tail && offset <= ring->os->sent_until &&
		       offset + len <= ring->control->data_head);
		ring->os->sent_until = max(ring->os->sent_until, offset + len);
	}
	return perfnet_os_send(conn, parts, ARRAY_SIZE(parts), true);
}

int perfnet_os_recording_init(struct perfnet_recording *rec)
{
	assert(!machine.waker);
	machine.waker = rec->waker;
	rec->nr_cpus = SIM_CPUS;
	return 0;
}

void perfnet_os_recording_exit(struct perfnet_recording *rec)
{
	for (struct file *event = machine.events; event; event = event->next)
		assert(!event->hooked);
	machine.waker = NULL;
}

bool perfnet_os_recording_poll(struct perfnet_recording *rec, bool hotplug)
{
	return hotplug;
}

void perfnet_os_recording_state(struct perfnet_recording *rec, struct perfnet_state *state)
{
	state->modules = cpu_to_le64(1);
}

u64 perfnet_os_recording_time(struct perfnet_recording *rec, bool for_round)
{
	return perfnet_os_clock_ns(rec->clockid);
}

enum perfnet_cpu_state perfnet_os_cpu_state(const struct perfnet_recording *rec, u32 cpu)
{
	return machine.offline[cpu] ? PERFNET_CPU_PRESENT : PERFNET_CPU_ONLINE;
}

unsigned int perfnet_os_cpu_epoch(const struct perfnet_recording *rec, u32 cpu)
{
	return machine.epochs[cpu];
}

int perfnet_os_checkpoint(struct perfnet_request *req)
{
	return 0;
}

static int hook_event(const struct perfnet_event *event, struct perfnet_event_cpu *row,
		      struct file *file, struct perfnet_ring *ring, struct perfnet_request *req)
{
	u32 flags = event->flags;

	assert(!file->hooked && row->cpu >= 0 && !ring == !(flags & PERFNET_OPEN_COMPACT));
	assert(file->tid < 0 || (flags & PERFNET_OPEN_HOOKED) == PERFNET_OPEN_COMPACT);
	assert(!(flags & PERFNET_OPEN_FOLLOW) || (req->rec->follows && !file->attr.inherit));
	if (ring) {
		assert(perfnet_ring_cpu(ring) == file->cpu && file->ring);
		assert(ring->beside == file->ring);
		assert(file->attr.sample_type & PERF_SAMPLE_RAW);
		assert(!event->chain_event == !(file->attr.sample_type & PERF_SAMPLE_CALLCHAIN));
	}

	row->stages = row->stages ?: perfnet_alloc(1);
	if (!row->stages)
		return -ENOMEM;
	file->compact_ring = ring;
	file->hooked = true;
	return 0;
}

static void unhook_event(u32 flags, int cpu, struct file *event)
{
	assert(event->hooked);
	event->hooked = false;
}

static int check_compact_clock(struct perfnet_request *req)
{
	return req->rec->clockid == CLOCK_TAI ? -ETIME : 0;
}

static void pause_compact_ring(struct perfnet_ring *ring, bool paused)
{
	ring->os->paused = paused;
}

static void set_wakeup_events(struct file *event, u32 every)
{
	event->attr.wakeup_events = every;
}

/* The id's bits choose the ABI, the registers and the stack. */
static void look_at_task(u32 tid, struct perfnet_blocked_task *task,
			 struct perfnet_buffer *kernel_stack, struct perfnet_request *req)
{
	task->state = 'S';
	task->dump = (struct perfnet_dump) { tid, -(u64)tid, tid, tid % PERFNET_NR_ABIS, 0, 0, 0 };
	task->len = tid % (sizeof(task->stack) + 1);
	memset(task->stack, (u8)tid, task->len);
	perfnet_printf(kernel_stack, "%u\n", tid);
}

const struct perfnet_os perfnet_os = {
	.exec_refusal = "no commands",
	.ending_refusal = "too late",
	.hook_event = hook_event,
	.unhook_event = unhook_event,
	.check_compact_clock = check_compact_clock,
	.pause_compact_ring = pause_compact_ring,
	.lost_by_writer = lost_by_writer,
	.compact_user_regs = PERFNET_COMPACT_ARM64_REGS,
	.look_at_task = look_at_task,
	.set_wakeup_events = set_wakeup_events,
};
