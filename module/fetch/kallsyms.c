// SPDX-License-Identifier: GPL-2.0
#include <linux/jiffies.h>
#include <linux/kallsyms.h>
#include <linux/sched.h>
#include <linux/sched/task.h>
#include <linux/sizes.h>

#include "compat/arch.h"
#include "core/os.h"
#include "fetch/kallsyms.h"

#define PIECE		(500 << 10)
#define PIECE_TIME	(HZ / 10)

struct perfnet_symbol {
	unsigned long start;
	unsigned long size;
	char name[KSYM_SYMBOL_LEN];
};

/* Takes "name+0x10/0x20" apart. A module's symbol has " [module]" after that. */
static bool perfnet_symbol_at(unsigned long address, struct perfnet_symbol *symbol)
{
	unsigned long offset;
	char *plus, *slash;

	sprint_symbol(symbol->name, address);
	plus = strrchr(symbol->name, '+');
	slash = plus ? strchr(plus, '/') : NULL;
	if (!slash)
		return false;

	*plus = '\0';
	*slash = '\0';
	if (kstrtoul(plus + 1, 16, &offset) || kstrtoul(slash + 1, 16, &symbol->size))
		return false;
	symbol->start = address - offset;
	return offset < symbol->size && symbol->start + symbol->size > address;
}

unsigned long perfnet_kallsyms_find(const char *const names[], unsigned long near,
				    unsigned int steps)
{
	unsigned long ends[] = { near, near };
	struct perfnet_symbol symbol;
	unsigned int i;

	for (i = 0; i < 2 * steps; i++) {
		bool up = i % 2;

		if (!perfnet_symbol_at(ends[up], &symbol))
			continue;
		if (match_string(names, -1, symbol.name) >= 0)
			return symbol.start | PERFNET_THUMB_BIT;
		ends[up] = up ? symbol.start + symbol.size : symbol.start - 1;
	}
	return 0;
}

/* Every address from _stext up to a function of the kernel has a name, and none below. */
unsigned long perfnet_kernel_text(void)
{
	unsigned long inside = (unsigned long)sprint_symbol;
	unsigned long below = inside - SZ_1G;
	struct perfnet_symbol symbol;

	while (inside - below > 1) {
		unsigned long middle = below + (inside - below) / 2;

		if (perfnet_symbol_at(middle, &symbol))
			inside = middle;
		else
			below = middle;
	}
	return inside;
}

int perfnet_os_serve_kallsyms(struct perfnet_request *req)
{
	unsigned long address = perfnet_get_le64(&req->in);
	unsigned long deadline = jiffies + PIECE_TIME;
	struct perfnet_symbol symbol;
	__le64 next;

	perfnet_put_le64(&req->out, 0);

	/* The host insists on progress, so one symbol is sent even if the time is up. */
	do {
		if (!perfnet_symbol_at(address, &symbol))
			return 0;

		/* __pfx_ symbols are padding before a function, and no sample lands there. */
		if (!str_has_prefix(symbol.name, "__pfx_"))
			perfnet_printf(&req->out, "%lx %lx %s\n", symbol.start, symbol.size,
				       symbol.name);
		address = symbol.start + symbol.size;
		cond_resched();
	} while (!req->out.error && req->out.len < PIECE && time_before(jiffies, deadline));

	next = cpu_to_le64(address);
	if (!req->out.error)
		memcpy(req->out.data, &next, sizeof(next));
	return 0;
}

int perfnet_os_serve_ksymbol(struct perfnet_request *req)
{
	unsigned long address = perfnet_get_le64(&req->in);
	struct perfnet_symbol symbol;

	if (!address)
		perfnet_printf(&req->out, "%lx 1 init_task\n", (unsigned long)&init_task);
	else if (perfnet_symbol_at(address, &symbol) && str_has_prefix(symbol.name, "bpf_"))
		perfnet_printf(&req->out, "%lx %lx %s\n", symbol.start, symbol.size, symbol.name);
	return 0;
}
