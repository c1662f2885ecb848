// SPDX-License-Identifier: GPL-2.0
/* The constants are Linux's generic ones, which the host's own headers need not have. */
#include <inttypes.h>

#include "trace/arguments.h"
#include "util/message.h"

#define CWD		(-100)
#define CREAT		0100
#define TMPFILE		020000000
#define ERESTART_FIRST	512

struct signature {
	unsigned int count;
	char *names[NR_ARGUMENTS], *types[NR_ARGUMENTS];
};

struct signatures {
	GHashTable *by_name;
	bool is_arm;		/* it has other bits for four flags of open */
	bool is_32_bit;		/* the kernel */
};

/* A value has the name if it has @bits within @mask. */
struct flag {
	u32 mask, bits;
	const char *name;
};

#define BIT_FLAG(bit, name)	{ bit, bit, name }

static const struct flag open_flags[] = {
	{ 3, 0, "RDONLY" }, { 3, 1, "WRONLY" }, { 3, 2, "RDWR" }, BIT_FLAG(02000000, "CLOEXEC"),
	BIT_FLAG(CREAT, "CREAT"), BIT_FLAG(0200, "EXCL"), BIT_FLAG(0400, "NOCTTY"),
	BIT_FLAG(01000, "TRUNC"), BIT_FLAG(02000, "APPEND"), BIT_FLAG(04000, "NONBLOCK"),
	BIT_FLAG(04010000, "SYNC"), BIT_FLAG(010000, "DSYNC"), BIT_FLAG(01000000, "NOATIME"),
	BIT_FLAG(010000000, "PATH"), BIT_FLAG(TMPFILE, "TMPFILE"), { }
};

static const struct flag generic_open_flags[] = {
	BIT_FLAG(040000, "DIRECT"), BIT_FLAG(0100000, "LARGEFILE"), BIT_FLAG(0200000, "DIRECTORY"),
	BIT_FLAG(0400000, "NOFOLLOW"), { }
};

static const struct flag arm_open_flags[] = {
	BIT_FLAG(040000, "DIRECTORY"), BIT_FLAG(0100000, "NOFOLLOW"), BIT_FLAG(0200000, "DIRECT"),
	BIT_FLAG(0400000, "LARGEFILE"), { }
};

static const struct flag protections[] = {
	{ ~0U, 0, "NONE" }, BIT_FLAG(1, "READ"), BIT_FLAG(2, "WRITE"), BIT_FLAG(4, "EXEC"), { }
};

static const struct flag map_flags[] = {
	{ 3, 1, "SHARED" }, { 3, 2, "PRIVATE" }, BIT_FLAG(0x10, "FIXED"),
	BIT_FLAG(0x20, "ANONYMOUS"), BIT_FLAG(0x800, "DENYWRITE"), BIT_FLAG(0x4000, "NORESERVE"),
	BIT_FLAG(0x8000, "POPULATE"), BIT_FLAG(0x20000, "STACK"), BIT_FLAG(0x40000, "HUGETLB"), { }
};

static const struct flag access_modes[] = {
	{ ~0U, 0, "F" }, BIT_FLAG(4, "R"), BIT_FLAG(2, "W"), BIT_FLAG(1, "X"), { }
};

static const struct flag origins[] = {
	{ ~0U, 0, "SET" }, { ~0U, 1, "CUR" }, { ~0U, 2, "END" }, { ~0U, 3, "DATA" },
	{ ~0U, 4, "HOLE" }, { }
};

static const struct {
	const char *call;	/* a glob */
	const char *argument;
	const struct flag *flags;
} flag_arguments[] = {
	{ "open", "flags", open_flags }, { "openat", "flags", open_flags },
	{ "*", "prot", protections }, { "mmap", "flags", map_flags },
	{ "*access*", "mode", access_modes }, { "*", "whence", origins },
};

static void signature_free(void *data)
{
	struct signature *signature = data;

	for (unsigned int i = 0; i < signature->count; i++) {
		g_free(signature->names[i]);
		g_free(signature->types[i]);
	}
	g_free(signature);
}

/* The arguments follow the call's number. Newer kernels add fields of their own after them. */
static struct signature *parse_signature(const GRegex *field, const GByteArray *reply)
{
	g_autofree char *format = g_strndup((const char *)reply->data, reply->len);
	struct signature *signature = g_new0(struct signature, 1);
	g_autoptr(GMatchInfo) match = NULL;

	g_regex_match(field, strstr(format ?: "", "__syscall_nr;") ?: "", 0, &match);
	for (; g_match_info_matches(match) && signature->count < NR_ARGUMENTS;
	     g_match_info_next(match, NULL)) {
		signature->types[signature->count] = g_match_info_fetch(match, 1);
		signature->names[signature->count++] = g_match_info_fetch(match, 2);
	}
	return signature;
}

/* A few calls have the name of the kernel's function in their tracepoints. */
static void ask_for_format(GPtrArray *calls, const char *name)
{
	static const char *const renamed[][2] = {
		{ "stat", "newstat" }, { "lstat", "newlstat" }, { "fstat", "newfstat" },
		{ "uname", "newuname" }, { "umount2", "umount" }, { "sendfile", "sendfile64" },
	};
	g_autofree char *path = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(renamed); i++)
		name = g_str_equal(name, renamed[i][0]) ? renamed[i][1] : name;
	path = g_strdup_printf("tracing/events/syscalls/sys_enter_%s/format", name);
	g_ptr_array_add(calls, call_new(PERFNET_META, path, strlen(path) + 1));
}

struct signatures *signatures_new(struct target *target, const struct syscalls *syscalls,
				  GError **error)
{
	g_autoptr(GRegex) field =
		g_regex_new("field:(?!__data_loc)([^;]*?) ?(\\w+);", G_REGEX_RAW, 0, NULL);
	g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func(call_free);
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	struct signatures *signatures;

	for (unsigned int i = 0; i < NR_SYSCALLS; i++) {
		const struct syscall *call = syscall_find(syscalls, false, i);

		if (call->name && call->is_traced) {
			g_ptr_array_add(names, (void *)call->name);
			ask_for_format(calls, call->name);
		}
	}
	if (!link_call_all(target->link, calls, error))
		return NULL;

	signatures = g_new(struct signatures, 1);
	signatures->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, signature_free);
	signatures->is_arm = machine_is(target->machine, "aarch64") ||
			     machine_is(target->machine, "arm");
	signatures->is_32_bit = target->word == sizeof(u32);
	for (guint i = 0; i < calls->len; i++) {
		const GByteArray *reply = ((struct call *)calls->pdata[i])->reply;

		if (reply)
			g_hash_table_insert(signatures->by_name, names->pdata[i],
					    parse_signature(field, reply));
	}
	return signatures;
}

void signatures_free(struct signatures *signatures)
{
	if (!signatures)
		return;
	g_hash_table_unref(signatures->by_name);
	g_free(signatures);
}

/* Returns the bits that have no name. */
static u32 append_flags(GString *out, const struct flag *flag, u32 value)
{
	u32 rest = value;

	for (; flag->name; flag++) {
		if ((value & flag->mask) != flag->bits || (rest & flag->bits) != flag->bits)
			continue;
		g_string_append_printf(out, "%s%s", out->len ? "|" : "", flag->name);
		rest &= ~flag->bits;
	}
	return rest;
}

static char *format_flags(const struct signatures *signatures, const struct flag *flags, u32 value)
{
	GString *out = g_string_new(NULL);

	value = append_flags(out, flags, value);
	if (flags == open_flags)
		value = append_flags(out, signatures->is_arm ? arm_open_flags : generic_open_flags,
				     value);
	if (value || !out->len)
		g_string_append_printf(out, "%s%#x", out->len ? "|" : "", value);
	return g_string_free(out, false);
}

/* The upper half of the register of a narrow argument may hold anything. */
static int64_t number_of(const char *name, const char *type, u64 value)
{
	static const char *const narrow[] = {
		"int", "pid_t", "clockid_t", "key_t", "key_serial_t", "timer_t", "mqd_t", "__s32",
		NULL
	};
	static const char *const narrow_unsigned[] = {
		"unsigned int", "unsigned", "u32", "__u32", "uid_t", "gid_t", "qid_t", "umode_t",
		NULL
	};

	type += g_str_has_prefix(type, "const ") ? strlen("const ") : 0;
	if (g_strv_contains(narrow, type) || g_str_equal(name, "fd"))
		return (int32_t)value;
	return g_strv_contains(narrow_unsigned, type) ? (u32)value : (int64_t)value;
}

static bool is_address(const char *name, const char *type)
{
	static const char *const names[] = {
		"addr", "start", "brk", "new_addr", "newsp", "tls", NULL
	};

	return strchr(type, '*') || g_strv_contains(names, name) ||
	       (g_str_has_suffix(name, "flags") && strstr(type, "long"));
}

static char *format_value(const struct signatures *signatures, const char *call, const char *name,
			  const char *type, u64 value)
{
	int64_t number = number_of(name, type, value);

	for (size_t i = 0; i < G_N_ELEMENTS(flag_arguments); i++)
		if (g_str_equal(name, flag_arguments[i].argument) &&
		    g_pattern_match_simple(flag_arguments[i].call, call))
			return format_flags(signatures, flag_arguments[i].flags, value);

	if (g_str_has_suffix(name, "dfd") && number == CWD)
		return g_strdup("CWD");
	if (g_str_equal(name, "sig") && number > 0 && number < 32)
		return g_strdup(sigabbrev_np((int)number));
	if (g_str_equal(type, "umode_t"))
		return g_strdup_printf("%#o", (u16)value);
	if (is_address(name, type))
		return value || !strchr(type, '*') ? g_strdup_printf("%#" PRIx64, value) :
						     g_strdup("NULL");
	return g_strdup_printf("%" PRId64, number);
}

static void describe_one(const struct signatures *signatures, const struct call_arguments *call,
			 unsigned int index, const struct signature *signature,
			 struct fields *fields)
{
	g_autofree char *unnamed = g_strdup_printf("arg%u", index);
	const char *name = signature ? signature->names[index] : unnamed;
	const char *type = signature ? signature->types[index] : "void *";
	u64 value = call->values[index];
	g_autofree char *text = NULL;

	if (fields->json && call->paths[index]) {
		fields_add_text(fields, name, call->paths[index]);
	} else if (fields->json) {
		fields_add_number(fields, name, number_of(name, type, value),
				  !is_address(name, type));
	} else {
		const char *quote = call->paths[index] ? "\"" : "";

		text = *quote ? escape(call->paths[index]) :
		       signature ? format_value(signatures, call->name, name, type, value) :
				   g_strdup_printf("%#" PRIx64, value);
		g_string_append_printf(fields->out, "%s%s: %s%s%s", index ? ", " : "", name, quote,
				       text, quote);
	}
}

/* The mode is the last argument of an open, and means something only if a file is made. */
static bool has_idle_mode(const struct call_arguments *call, const struct signature *signature)
{
	return signature && signature->count > 1 &&
	       (g_str_equal(call->name, "open") || g_str_equal(call->name, "openat")) &&
	       !(call->values[signature->count - 2] & (CREAT | TMPFILE));
}

/* With 32 bits, an argument of 64 takes two registers, and on ARM the first is an even one. */
static struct call_arguments widen(const struct signatures *signatures,
				   const struct signature *signature,
				   const struct call_arguments *call)
{
	static const char *const wide[] = { "loff_t", "u64", "__u64", NULL };
	static const char *const with_sign[] = { "long", "off_t", NULL };
	struct call_arguments widened = { .name = call->name };

	for (unsigned int i = 0, reg = 0; i < signature->count; i++, reg++) {
		bool is_wide = g_strv_contains(wide, signature->types[i]);

		reg += is_wide && signatures->is_arm && reg % 2;
		if (reg + is_wide >= NR_ARGUMENTS)
			break;
		widened.paths[i] = call->paths[reg];
		widened.values[i] = g_strv_contains(with_sign, signature->types[i]) ?
				    (u64)(int32_t)call->values[reg] : call->values[reg];
		if (is_wide)
			widened.values[i] |= call->values[++reg] << 32;
	}
	return widened;
}

/* A kernel describes only the calls of programs with its own word size. */
void arguments_describe(const struct signatures *signatures, const struct call_arguments *call,
			struct fields *fields)
{
	const struct signature *signature = call->name && call->is_32_bit == signatures->is_32_bit ?
		g_hash_table_lookup(signatures->by_name, call->name) : NULL;
	unsigned int count = signature ? signature->count : NR_ARGUMENTS;
	struct call_arguments widened;

	if (signature && call->is_32_bit) {
		widened = widen(signatures, signature, call);
		call = &widened;
	}
	count -= !fields->json && has_idle_mode(call, signature);
	for (unsigned int i = 0; i < count; i++)
		describe_one(signatures, call, i, signature, fields);
}

char *error_name(int error)
{
	static const char *const restarts[] = {
		"ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND", "ENOIOCTLCMD",
		"ERESTART_RESTARTBLOCK",
	};
	unsigned int index = error - ERESTART_FIRST;

	if (index < G_N_ELEMENTS(restarts))
		return g_strdup(restarts[index]);
	return g_strdup(strerrorname_np(error)) ?: g_strdup_printf("E%d", error);
}

void result_describe(const struct call_arguments *call, int64_t result, GString *out)
{
	static const char *const give_addresses[] = {
		"brk", "mmap", "mmap2", "mremap", "shmat", NULL
	};
	int error = result_error(result);
	g_autofree char *name = error ? error_name(error) : NULL;

	if (error)
		g_string_append_printf(out, "-1 %s (%s)", name,
				       strerrordesc_np(error) ?: "a code of the kernel's own");
	else if (g_strv_contains(give_addresses, call->name ?: ""))
		g_string_append_printf(out, "%#" PRIx64,
				       call->is_32_bit ? (u32)result : (u64)result);
	else
		g_string_append_printf(out, "%" PRId64, result);
}
