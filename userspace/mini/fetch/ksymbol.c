// SPDX-License-Identifier: GPL-2.0
/* The names of the kernel's generated code. */
#include <linux/bpf.h>
#include <sys/syscall.h>

#include "mini/fetch/kallsyms.h"

#define MOST_FUNCTIONS	256	/* of one program; the kernel's limit */
#define DATA_SYMBOL	"__start_rodata"

static int bpf(int command, union bpf_attr *attr)
{
	return or_errno(syscall(SYS_bpf, command, attr, sizeof(*attr)));
}

static bool find_in_program(u32 id, u64 address, u64 *start, u64 *size)
{
	u64 starts[MOST_FUNCTIONS] = {};
	u32 sizes[MOST_FUNCTIONS] = {};
	struct bpf_prog_info info = {
		.nr_jited_ksyms = MOST_FUNCTIONS,
		.jited_ksyms = (uintptr_t)starts,
		.nr_jited_func_lens = MOST_FUNCTIONS,
		.jited_func_lens = (uintptr_t)sizes,
	};
	union bpf_attr attr;
	scoped_fd fd = -1;

	memset(&attr, 0, sizeof(attr));
	attr.prog_id = id;
	fd = bpf(BPF_PROG_GET_FD_BY_ID, &attr);
	attr.info.bpf_fd = fd;
	attr.info.info_len = sizeof(info);
	attr.info.info = (uintptr_t)&info;
	if (fd < 0 || bpf(BPF_OBJ_GET_INFO_BY_FD, &attr))
		return false;

	for (int i = 0; i < MOST_FUNCTIONS; i++) {
		*start = starts[i];
		*size = sizes[i];
		if (address - *start < *size)
			return true;
	}
	return false;
}

/* /proc/kallsyms has no sizes, and code that it does not list may follow a function. */
static bool find_function(u64 address, u64 *start, u64 *size)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	for (; !bpf(BPF_PROG_GET_NEXT_ID, &attr); attr.start_id = attr.next_id) {
		if (find_in_program(attr.next_id, address, start, size))
			return true;
	}
	return false;
}

static void put_function(struct kallsyms *kallsyms, struct perfnet_session *session, u64 start,
			 u64 size, struct perfnet_buffer *out)
{
	while (kallsyms_next(kallsyms, session)) {
		if (kallsyms->last.address == start) {
			perfnet_printf(out, "%" PRIx64 " %" PRIx64 " %s\n", start, size,
				       kallsyms->last.name);
			break;
		}
	}
}

static void put_data_symbol(struct lines *lines, struct perfnet_buffer *out)
{
	char *line;

	while ((line = lines_next(lines))) {
		const char *address = next_word(&line);

		next_word(&line);
		if (!strcmp(next_word(&line), DATA_SYMBOL)) {
			perfnet_printf(out, "%s 1 " DATA_SYMBOL "\n", address);
			break;
		}
	}
}

int perfnet_os_serve_ksymbol(struct perfnet_request *req)
{
	u64 start = 0, size = 0, address = perfnet_get_le64(&req->in);
	struct kallsyms kallsyms = {};
	int err;

	if (address && !find_function(address, &start, &size))
		return 0;

	err = kallsyms_open(&kallsyms);
	if (!err && address)
		put_function(&kallsyms, req->session, start, size, &req->out);
	else if (!err)
		put_data_symbol(kallsyms.lines, &req->out);
	err = err ?: kallsyms.error;
	kallsyms_close(&kallsyms);
	return err;
}
