// SPDX-License-Identifier: GPL-2.0
/*
 * A whole recording from a scripted target: replies, records, markers, symbol lines, JIT maps and
 * fetched files, through to perf.data and the cache. This file stands in for the socket.
 *
 * Input: a byte that picks the command line, then steps, each a struct step and its payload. One
 * with a request's type answers the next such request; for META and META_LIST it starts with the
 * path that it answers, and for HOLD and READ with a byte that key_of() gives. DATA, ROUND and
 * STATE are sent in turn when the host waits.
 */
#include <event-parse.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>

#include "cli/commands.h"
#include "data/convert.h"
#include "fuzz.h"
#include "link/sender.h"
#include "util/message.h"

#define STEP_RING	1		/* of DATA */
#define STEP_REFUSE	(1 << 1)	/* the answer is an ERROR */
#define STEP_BUSY	(1 << 2)	/* the next of the stream comes before the answer */
#define STEP_KIND_SHIFT	3		/* of DATA: two bits for the kind of ring */

#define MOST_REQUESTS	1000

struct step {
	u8 type;
	u8 flags;
	__le16 len;
};

static const char *const command_lines[] = {
	"receive",
	"receive -g",
	"receive -g -o -",
	"receive -p 100 --switch-events",
	"receive -B --call-graph dwarf",
	"receive --overwrite",
	"receive --switch-output=1K",
	"receive --trace",
	"receive --trace --json",
	"receive --call-graph unwind",
	"receive --call-graph unwind --writer=kernel",
	"receive --top --stdio -g",
	"receive --trace -g",
	"receive -e cpu-clock -g --off-cpu-thresh 2",
};

static struct scripted {
	struct perfnet_reader script;
	struct perfnet_reader next[PERFNET_REPLY];	/* where each type's search goes on */
	struct perfnet_reader stream;
	GByteArray *wire;
	u64 heads[PERFNET_RING_KINDS][2];
	unsigned int requests;
	bool ending;
} target;

static bool next_step(struct perfnet_reader *script, struct step *step,
		      struct perfnet_reader *payload)
{
	size_t len;

	if (!perfnet_get(script, step, sizeof(*step)))
		return false;
	len = MIN(le16toh(step->len), script->left);
	*payload = (struct perfnet_reader) { .next = perfnet_take(script, len), .left = len };
	return true;
}

static void put_frame(u16 type, const void *head, size_t head_len,
		      const struct perfnet_reader *rest)
{
	const struct perfnet_frame header = { htole32(head_len + rest->left), htole16(type), 0 };

	append(target.wire, &header, sizeof(header));
	append(target.wire, head, head_len);
	append(target.wire, rest->next, rest->left);
}

static bool put_stream(void)
{
	struct perfnet_reader payload;
	struct step step;

	while (next_step(&target.stream, &step, &payload)) {
		u32 kind = (step.flags >> STEP_KIND_SHIFT) % PERFNET_RING_KINDS;
		u32 cpu = step.flags & STEP_RING;
		u64 *head = &target.heads[kind][cpu];
		const struct perfnet_position from = {
			.ring = htole32(cpu + kind * PERFNET_MAX_CPUS),
			.pos = htole64(*head),
		};

		if (step.type < PERFNET_DATA || step.type > PERFNET_STATE)
			continue;
		if (step.type == PERFNET_DATA)
			*head += payload.left;
		put_frame(step.type, &from, step.type == PERFNET_DATA ? sizeof(from) : 0, &payload);
		return true;
	}
	return false;
}

static u8 key_of(u16 type, const void *request)
{
	const struct perfnet_hold *hold = request;
	u64 address;

	if (type == PERFNET_READ)
		return le64toh(((const struct perfnet_read *)request)->handle);
	address = le64toh(hold->address);
	return le32toh(hold->kind) << 4 | ((address ^ address >> 24) & 15);
}

/* Leaves in @payload what is to be sent. */
static bool answers(u16 type, const void *request, struct perfnet_reader *payload)
{
	const struct perfnet_read *read = request;

	if (type == PERFNET_META || type == PERFNET_META_LIST)
		return !strcmp(perfnet_get_text(payload), request);
	if ((type == PERFNET_HOLD || type == PERFNET_READ) &&
	    next_byte(payload) != key_of(type, request))
		return false;
	if (type == PERFNET_READ) {
		perfnet_take(payload, MIN(le64toh(read->offset), payload->left));
		payload->left = MIN(payload->left, le32toh(read->len));
	}
	return true;
}

static bool put_answer(u16 type, const void *request)
{
	bool by_key = type == PERFNET_META || type == PERFNET_META_LIST || type == PERFNET_HOLD ||
		      type == PERFNET_READ;
	struct perfnet_reader *script = &target.next[type];
	struct perfnet_reader payload;
	struct step step;

	if (by_key || !script->next)
		*script = target.script;
	while (next_step(script, &step, &payload)) {
		if (step.type != type || !answers(type, request, &payload))
			continue;
		if (step.flags & STEP_BUSY)
			put_stream();
		put_frame(step.flags & STEP_REFUSE ? PERFNET_ERROR : PERFNET_REPLY, NULL, 0,
			  &payload);
		return true;
	}
	return false;
}

void sender_send(struct sender *sender G_GNUC_UNUSED, u16 type, const void *payload,
		 size_t len G_GNUC_UNUSED)
{
	static const u8 zeros[1024];
	const struct perfnet_reader blank = {
		.next = zeros,
		.left = type == PERFNET_COUNTS || type == PERFNET_CLOCK ? sizeof(zeros) : 0,
	};
	const __le64 absent = htole64(ENOENT);

	if (type == PERFNET_ACK || target.requests++ >= MOST_REQUESTS || put_answer(type, payload))
		return;
	if (type == PERFNET_META || type == PERFNET_META_LIST || type == PERFNET_HOLD)
		put_frame(PERFNET_ERROR, &absent, sizeof(absent), &blank);
	else
		put_frame(PERFNET_REPLY, NULL, 0, &blank);
}

struct sender *sender_new(const struct channel *channel G_GNUC_UNUSED)
{
	return NULL;
}

void sender_free(struct sender *sender G_GNUC_UNUSED)
{
}

/* When the script is over, the target is unloaded; and then it hangs up. */
ssize_t __wrap_recv(int fd G_GNUC_UNUSED, void *to, size_t len, int flags G_GNUC_UNUSED)
{
	const struct perfnet_state state = { .flags = htole32(PERFNET_STATE_ENDING) };

	if (!target.wire->len && !put_stream() && !target.ending) {
		put_frame(PERFNET_STATE, &state, sizeof(state), &(struct perfnet_reader){});
		target.ending = true;
	}

	len = MIN(len, target.wire->len);
	if (len)
		memcpy(to, target.wire->data, len);
	g_byte_array_remove_range(target.wire, 0, len);
	return (ssize_t)len;
}

typeof(tep_parse_format) __real_tep_parse_format;

/* libtraceevent's parser is not ours to mend, and is easy to crash: it gets this one format. */
enum tep_errno __wrap_tep_parse_format(struct tep_handle *tep, struct tep_event **event,
				       const char *text G_GNUC_UNUSED,
				       unsigned long size G_GNUC_UNUSED, const char *system)
{
	static const char format[] =
		"name: wake\nID: 301\nformat:\n"
		"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
		"\tfield:int pid;\toffset:4;\tsize:4;\tsigned:1;\n"
		"\tfield:__data_loc char[] name;\toffset:8;\tsize:4;\tsigned:1;\n"
		"\tfield:__rel_loc u8[] bytes;\toffset:12;\tsize:4;\tsigned:0;\n\n"
		"print fmt: \"pid=%d name=%s\", REC->pid, __get_str(name)\n";

	return __real_tep_parse_format(tep, event, format, sizeof(format) - 1, system);
}

/* The host may have written recordings, each of them finished, and its cache. */
static int check_and_remove(const char *path, const struct stat *status G_GNUC_UNUSED,
			    int type G_GNUC_UNUSED, struct FTW *place)
{
	if (place->level == 1 && strcmp(path, "./.debug") != 0) {
		auto_fd fd = open(path, O_RDONLY | O_CLOEXEC);
		struct repair repair;

		require(g_str_has_prefix(path, "./perf.data"));
		require(convert_repair(fd, &repair, NULL) && !repair.needed);
	}
	return place->level ? remove(path) : 0;
}

static int lowest_free_descriptor(void)
{
	auto_fd fd = dup(STDIN_FILENO);

	return fd;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct perfnet_reader in = { .next = data, .left = size };
	const char *command = command_lines[next_byte(&in) % G_N_ELEMENTS(command_lines)];
	g_autofree char *line = g_strconcat("perfnet ", command, " --resume-timeout 0", NULL);
	const struct channel channel = { .fd = -1, .peer = "script", .hello.caps = UINT32_MAX };
	g_auto(GStrv) argv = g_strsplit(line, " ", -1);
	struct options *options = options_parse((int)g_strv_length(argv), argv, NULL);
	g_autoptr(GByteArray) wire = g_byte_array_new();
	int status, descriptor = lowest_free_descriptor();
	struct origin origin = { .fd = -1 };
	g_autoptr(GError) error = NULL;
	bool rejected;

	require(options);
	message_set_level(1);
	enter_scratch_folder();
	target = (struct scripted) { .script = in, .stream = in, .wire = wire };
	status = receive_from(&origin, &channel, options, NULL, &rejected, &error);
	options_free(options);

	require((status < 0) == (error != NULL));
	require(lowest_free_descriptor() == descriptor);
	require(!nftw(".", check_and_remove, 16, FTW_DEPTH | FTW_PHYS));
	return 0;
}
