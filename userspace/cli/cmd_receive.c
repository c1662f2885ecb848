// SPDX-License-Identifier: GPL-2.0
/* perfnet receive: waits for a target to call, and records it. */
#include "cli/commands.h"
#include "link/listener.h"
#include "util/message.h"
#include "util/signals.h"

#define WAIT_TIME	(200 * NS_PER_MS)
#define REJECT_TIME	(3 * NS_PER_S)

int receive_from(struct origin *origin, const struct channel *channel,
		 const struct options *options, const u8 *id, bool *rejected, GError **error)
{
	struct target *target = target_new(origin, channel, error);
	struct options *merged;
	int status = -1;

	*rejected = false;
	if (!target)
		return -1;
	if (id)
		link_set_recording_id(target->link, id);

	/* The command line is parsed anew, so that no target gets another's options. */
	merged = options_parse((int)g_strv_length(options->argv), options->argv, error);
	if (merged && target_merge_options(target, merged, error))
		status = cmd_record(target, merged, error);

	if (status < 0) {
		*rejected = !link_failure(target->link) && (*error)->code != EPROTO &&
			    (*error)->code != ESHUTDOWN;
		link_end(target->link, *rejected ? (*error)->message : NULL);
	}
	options_free(merged);
	target_free(target);
	return status;
}

/*
 * When a load fails, busybox's insmod tries once more by another system call.
 * If we were gone by then, that one would succeed.
 */
static void reject_again(struct origin *listener, const struct channel *first, const char *why)
{
	u64 deadline = now_ns() + REJECT_TIME;
	struct channel channel;
	struct link *link;

	while (now_ns() < deadline && !signals_count()) {
		if (!listener->next(listener, NULL, MIN(deadline, now_ns() + WAIT_TIME), &channel,
				    NULL))
			continue;

		link = link_new(listener, &channel);
		if (!memcmp(channel.hello.boot_id, first->hello.boot_id, PERFNET_ID_SIZE)) {
			link_end(link, why);
			deadline = 0;
		}
		link_free(link);
	}
}

static int receive_one(const struct options *options, struct origin *listener)
{
	while (!signals_count()) {
		g_autoptr(GError) error = NULL;
		struct channel channel;
		bool rejected;
		int status;

		if (!listener->next(listener, NULL, now_ns() + WAIT_TIME, &channel, NULL))
			continue;

		status = receive_from(listener, &channel, options, NULL, &rejected, &error);
		if (status >= 0)
			return status;
		if (rejected) {
			status = error_report(error);
			reject_again(listener, &channel, error->message);
			return status;
		}
		if (!signals_count())
			message_warn("dropped %s: %s", channel.peer, error->message);
	}
	message_warn("interrupted before a recording began; nothing was written");
	return EXIT_FAILURE;
}

int cmd_receive(const struct options *options)
{
	g_autoptr(GError) error = NULL;
	struct origin *listener = NULL;
	struct key key;
	int status;

	if (key_load(&key, options->keyfile, &error))
		listener = listener_open(options->listen, &key, &error);
	if (!listener)
		return error_report(error);

	status = options->serve ? cmd_serve(options, listener) : receive_one(options, listener);
	listener_close(listener);
	return status;
}
