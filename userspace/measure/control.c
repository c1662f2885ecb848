// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "measure/control.h"
#include "options/value.h"
#include "util/message.h"

#define POLL_MS	5

/* perf sends the NUL too, and programs read five bytes. */
static const char ack[] = "ack\n";

/* A FIFO is opened for both ways, so that it needs no other end yet. */
static bool open_end(const char *name, bool is_fifo, int *fd, GError **error)
{
	struct stat status;
	uint64_t number;

	if (is_fifo)
		*fd = open(name, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	else if (value_range(name, 0, INT32_MAX, &number, NULL))
		*fd = fcntl((int)number, F_DUPFD_CLOEXEC, 0);

	if (*fd >= 0 && (!is_fifo || (!fstat(*fd, &status) && S_ISFIFO(status.st_mode))))
		return true;
	return fail(error, ERROR_USAGE, "--control: '%s' is no %s", name,
		    is_fifo ? "FIFO that can be opened; make it on this host, with mkfifo" :
			      "open descriptor; open it first, or use fifo:");
}

bool control_open(struct control *control, const struct target *target,
		  const struct options *options, switch_fn *switch_events, void *data,
		  GError **error)
{
	const char *channel = options->control;
	g_auto(GStrv) ends = NULL;
	bool is_fifo;

	*control = (struct control) { options, switch_events, data, .fd = -1, .ack_fd = -1 };
	if (options_pause_events(options) &&
	    !target_can_do(target, channel ? "--control" : "the ranges of -D", error))
		return false;
	if (!channel)
		return true;

	is_fifo = g_str_has_prefix(channel, "fifo:");
	if (is_fifo || g_str_has_prefix(channel, "fd:"))
		ends = g_strsplit(strchr(channel, ':') + 1, ",", 2);
	if (!ends || !*ends)
		return fail(error, ERROR_USAGE,
			    "bad --control; give fifo:CTL[,ACK] or fd:CTL[,ACK]");
	return open_end(ends[0], is_fifo, &control->fd, error) &&
	       (!ends[1] || open_end(ends[1], is_fifo, &control->ack_fd, error));
}

void control_close(struct control *control)
{
	close_fd(&control->fd);
	close_fd(&control->ack_fd);
}

void control_start(struct control *control, const struct plan *plan, u64 now)
{
	control->plan = plan;
	control->started = now;
	control->next = 0;
}

static u64 next_time(const struct control *control)
{
	const struct delay *delay = &control->options->delay;

	if (control->next >= delay->count)
		return UINT64_MAX;
	return control->started + delay->ms[control->next] * NS_PER_MS;
}

int control_timeout_ms(const struct control *control)
{
	return MIN(ms_until(next_time(control)), control->fd < 0 ? INT_MAX : POLL_MS);
}

/* Prints the names if @name is NULL. Returns whether one is @name. */
static bool visit_events(const struct control *control, const char *name)
{
	bool found = false;

	for (guint i = 0; i < control->plan->events->len; i++) {
		const struct event *event = control->plan->events->pdata[i];

		if (!name && event->role != EVENT_TRACKING)
			message_warn("%s", event->name);
		found |= !g_strcmp0(event->name, name);
	}
	return found;
}

static bool obey(struct control *control, char *order, GError **error)
{
	char *verb = strsep(&order, " ");
	bool on = g_str_equal(verb, "enable");

	if (on || g_str_equal(verb, "disable")) {
		if (order && !visit_events(control, g_strstrip(order)))
			message_warn("--control: there is no event %s; evlist names them", order);
		else if (!control->switch_events(control->data, order, on, error))
			return false;
	} else if (g_str_equal(verb, "evlist")) {
		visit_events(control, NULL);
	} else if (g_str_equal(verb, "stop")) {
		control->is_stopped = true;
	} else if (!g_str_equal(verb, "ping")) {
		message_warn("--control: unknown order '%s'; use enable, disable, stop, ping or evlist",
			     verb);
	}

	if (control->ack_fd >= 0 && !write_all(control->ack_fd, ack, sizeof(ack)))
		message_warn("--control: cannot send the ack: %s", g_strerror(errno));
	return true;
}

/* The descriptor is the user's and may block, so a byte is read only when one is there. */
static bool take_orders(struct control *control, GError **error)
{
	struct pollfd poller = { .fd = control->fd, .events = POLLIN };
	char byte;

	for (size_t budget = sizeof(control->order); budget && poll(&poller, 1, 0) > 0; budget--) {
		if (read(control->fd, &byte, 1) != 1) {
			close(control->fd);
			control->fd = -1;
			poller.fd = -1;
			byte = '\n';
		}
		if (byte && byte != '\n') {
			if (control->len < sizeof(control->order) - 1)
				control->order[control->len++] = byte;
			continue;
		}

		control->order[control->len] = '\0';
		control->len = 0;
		if (*g_strstrip(control->order) && !obey(control, control->order, error))
			return false;
	}
	return true;
}

bool control_poll(struct control *control, GError **error)
{
	for (; !ms_until(next_time(control)); control->next++)
		if (!control->switch_events(control->data, NULL, control->next % 2 == 0, error))
			return false;
	return control->fd < 0 || take_orders(control, error);
}
