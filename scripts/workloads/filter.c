// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: filter NAME
 * Loads a long BPF program under that name, says "ready", and runs it for ever. With the name
 * "seccomp" it is a classic one, which the kernel does not list.
 */
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "must.h"

#define LENGTH	3000

static void run_classic(void)
{
	static struct sock_filter program[LENGTH];
	const struct sock_fprog whole = { LENGTH, program };

	for (int i = 0; i < LENGTH - 1; i++)
		program[i] = (struct sock_filter)BPF_STMT(BPF_ALU | BPF_DIV | BPF_K, 7);
	program[LENGTH - 1] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	must(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &whole), "the filter");
	announce("ready");
	for (;;)
		getppid();
}

int main(int argc, char **argv)
{
	static struct bpf_insn program[LENGTH];
	static union bpf_attr load, run;
	static char packet[64];

	if (argc != 2)
		errx(2, "by what name?");
	if (!strcmp(argv[1], "seccomp"))
		run_classic();
	for (int i = 0; i < LENGTH - 1; i++)
		program[i] = (struct bpf_insn) { .code = BPF_ALU64 | (i ? BPF_DIV : BPF_MOV),
						 .imm = 7 };
	program[LENGTH - 1].code = BPF_JMP | BPF_EXIT;

	load.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	load.insns = (uintptr_t)program;
	load.insn_cnt = LENGTH;
	load.license = (uintptr_t)"GPL";
	snprintf(load.prog_name, sizeof(load.prog_name), "%s", argv[1]);
	run.test.prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	must((int)run.test.prog_fd >= 0, "the load");
	announce("ready");

	run.test.data_in = (uintptr_t)packet;
	run.test.data_size_in = sizeof(packet);
	run.test.repeat = 100;
	for (;;)
		must(!syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)), "the run");
}
