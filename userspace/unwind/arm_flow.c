// SPDX-License-Identifier: GPL-2.0
/*
 * Follows each function from its entry along all its branches. Its rules are kept only if they
 * add up: all paths to an instruction bring the same frame, and all leave with an empty one.
 *
 * Two kinds of path are guesses: the one after a call, which may not return, and the one to code
 * that only a jump through a register can reach. A path that does not add up is blamed on its
 * last guess, and the function is followed again without that.
 *
 * Entries come from symbols and calls. The code that is left is tried where it starts, and at
 * each push of lr.
 */
#include "data/layout.h"
#include "symbols/elf_code.h"
#include "unwind/arm_flow.h"
#include "unwind/arm_frame.h"

#define MOST_RUNS	12
#define LONGEST_START	32	/* instructions */
#define LONGEST_SWITCH	20	/* bytes, from the comparison to the table */
#define LARGEST_CODE	(256 << 20)

/* This bounds the work for a file that is made to have its code followed over and over. */
#define STEPS_PER_BYTE	16

enum { DATA = 1, ENTRY = 2, DEAD_END = 4, INSIDE = 8 };

/* That a function starts at an address. */
enum belief { POSSIBLE, LIKELY, SURE };

/* Addresses are odd for Thumb code. */
struct path {
	u32 address;
	u32 guess;		/* where its last guess led, or 0 */
	struct arm_frame frame;
	u32 compared_at, limit;	/* its last comparison with a constant */
};

/* A mark that the current function has set on a half-word, because of the one at ->cause. */
struct note {
	u32 address, cause;
	u8 mark;
};

/* One attempt at one function. */
struct run {
	GArray *paths, *guesses;	/* struct path; the guesses are followed last */
	GArray *ends;			/* u32: where paths have ended */
	GArray *filled, *callees, *blamed;	/* u32 */
	struct arm_frame at_jump;
	bool by_fp, has_jump, returns, failed;
	bool misled;			/* it began without something that it has found since */
};

struct arm_flow {
	const u8 *code;
	u32 start, len;
	u8 *marks;		/* these two for each half-word */
	u16 *numbers;		/* in ->rules, or 0 */
	struct rows rules;
	GArray *entries;	/* u32 */
	GArray *notes;
	u64 steps_left;
	struct run run;
};

static bool has(const struct arm_flow *flow, u32 address, u32 size)
{
	return (u64)(u32)((address & ~1U) - flow->start) + size <= flow->len;
}

static u32 index_of(const struct arm_flow *flow, u32 address)
{
	return (address - flow->start) / 2;
}

static u8 marks_at(const struct arm_flow *flow, u32 address)
{
	return has(flow, address, 2) ? flow->marks[index_of(flow, address)] : DATA;
}

static bool is_free(const struct arm_flow *flow, u32 address)
{
	return !(marks_at(flow, address) & (DATA | ENTRY | DEAD_END)) &&
	       !flow->numbers[index_of(flow, address)];
}

/* Zeros beyond the end. */
static u32 word_at(const struct arm_flow *flow, u32 address)
{
	const u8 *code = flow->code + ((address & ~1U) - flow->start);

	if (has(flow, address, 4))
		return load_u32(code);
	return has(flow, address, 2) ? code[0] | code[1] << 8 : 0;
}

static void add_entry(struct arm_flow *flow, u32 address)
{
	if (marks_at(flow, address) & (DATA | ENTRY))
		return;
	flow->marks[index_of(flow, address)] |= ENTRY;
	g_array_append_val(flow->entries, address);
}

/* Returns whether the mark is new. */
static bool note(struct arm_flow *flow, u32 address, u32 cause, u8 mark)
{
	if (marks_at(flow, address) & mark)
		return false;
	flow->marks[index_of(flow, address)] |= mark;
	g_array_append_vals(flow->notes, &(struct note){ address, cause, mark }, 1);
	return true;
}

/* If it has been taken for code, what came of that is not to be trusted. */
static void mark_data(struct arm_flow *flow, const struct path *path, u32 address, u32 size)
{
	for (u32 at = address & ~1U; at - (address & ~1U) < size && has(flow, at, 2); at += 2) {
		if (note(flow, at, path->address, DATA) && flow->numbers[index_of(flow, at)])
			flow->run.misled = true;
	}
}

static void blame(struct arm_flow *flow, const struct path *path)
{
	if (path->guess)
		g_array_append_val(flow->run.blamed, path->guess);
	else
		flow->run.failed = true;
}

static void branch(struct arm_flow *flow, struct path path, u32 target)
{
	path.address = target;
	if (marks_at(flow, target) & ENTRY && arm_frame_is_empty(&path.frame))
		flow->run.returns = true;
	else if (marks_at(flow, target) & DATA)
		blame(flow, &path);
	else if (!path.frame.is_outermost || is_free(flow, target))
		g_array_append_val(flow->run.paths, path);
}

static void guess(struct arm_flow *flow, u32 address, const struct arm_frame *frame)
{
	const struct path path = { .address = address, .guess = address, .frame = *frame };

	g_array_append_val(flow->run.guesses, path);
}

/*
 * A table ends at the limit that its index was compared with, or where one of its targets starts.
 * Words are offsets with Thumb's bit.
 */
static void branch_by_table(struct arm_flow *flow, const struct path *path, u32 table, u32 size)
{
	bool has_limit = table - path->compared_at <= LONGEST_SWITCH && path->limit < UINT16_MAX;
	u32 at, end = has_limit ? table + (path->limit + 1) * size : UINT32_MAX;

	for (at = table; at < end && has(flow, at, size) && flow->steps_left; at += size) {
		u32 entry = word_at(flow, at) >> 8 * (at & 1) & UINT32_MAX >> (32 - 8 * size);
		u32 target = size == 4 ? table + entry : (table + 2 * entry) | 1;

		flow->steps_left--;
		if (size == 4 ? !(entry & 1) || !has(flow, target, 2) : target <= at + 1)
			break;
		if (target > at)
			end = MIN(end, target - 1);
		branch(flow, *path, target);
	}
	mark_data(flow, path, table, at - table);
}

/*
 * In Thumb code, gcc adds a table's word to the table's address, and jumps there. ARM code adds to
 * the pc, to enter the code that follows.
 */
static void jump(struct arm_flow *flow, const struct path *path, u32 next)
{
	if (!(next & 1) && (word_at(flow, next - 4) & 0x0ffff000) == 0x008ff000)
		guess(flow, next, &path->frame);

	if (next & 1 && (word_at(flow, next - 4) & 0xff80ff00) == 0x47004400) {
		branch_by_table(flow, path, (next + 2) & ~3U, 4);
	} else if (arm_frame_is_empty(&path->frame)) {
		flow->run.returns = true;
	} else if (!flow->run.has_jump) {
		flow->run.has_jump = true;
		flow->run.at_jump = path->frame;
	}
}

/* Returns false if the instruction has been seen before, or the path leads into another's. */
static bool fill(struct arm_flow *flow, const struct path *path, u32 size, u16 number)
{
	u32 first = index_of(flow, path->address);

	if (marks_at(flow, path->address) & INSIDE || flow->numbers[first] ||
	    !has(flow, path->address, size) || flow->numbers[first + size / 2 - 1]) {
		if (marks_at(flow, path->address) & INSIDE || flow->numbers[first] != number)
			blame(flow, path);
		return false;
	}
	for (u32 i = first; i < first + size / 2; i++) {
		flow->numbers[i] = number;
		flow->marks[i] |= i > first ? INSIDE : 0;
		g_array_append_val(flow->run.filled, i);
	}
	return true;
}

/* Returns whether the instruction after it can follow. @path has the frame that it has made. */
static bool follow_instruction(struct arm_flow *flow, const struct path *path,
			       const struct arm_instruction *insn, enum arm_step step)
{
	u32 next = path->address + insn->size;

	if (step == ARM_STEP_RETURN) {
		flow->run.returns = true;
	} else if (step == ARM_STEP_JUMP) {
		jump(flow, path, next);
	} else if (step == ARM_STEP_NEEDS_FP) {
		flow->run.by_fp = true;
		flow->run.misled = true;
	} else if (step == ARM_STEP_ABSURD) {
		blame(flow, path);
	} else if (insn->op == ARM_BRANCH) {
		branch(flow, *path, insn->target);
	} else if (insn->op == ARM_TABLE) {
		branch_by_table(flow, path, insn->target, insn->offset);
	} else if (insn->op == ARM_CALL) {
		g_array_append_val(flow->run.callees, insn->target);
		if (!insn->is_conditional)
			guess(flow, next, &path->frame);
	} else {
		if (insn->op == ARM_LITERAL)
			mark_data(flow, path, insn->target, insn->offset);
		return !step && insn->op != ARM_TRAP;
	}
	return false;
}

static u16 number_of(struct arm_flow *flow, const struct arm_frame *frame)
{
	const struct perfnet_unwind_rule rule = arm_frame_rule(frame);

	return rows_number(&flow->rules, &rule);
}

/*
 * Conditional instructions may take the frame down for a conditional exit. @path then has the
 * frame for when they run, and ->frame of @skipped the one for when they do not.
 */
static void follow_path(struct arm_flow *flow, struct path path)
{
	u16 number = number_of(flow, &path.frame), skipped_number = number;
	struct arm_frame skipped = path.frame;
	int conditionals = 0;

	for (; flow->steps_left && number; flow->steps_left--) {
		struct arm_instruction insn = arm_decode(path.address, word_at(flow, path.address));
		enum arm_step step;
		bool goes_on;

		insn.is_conditional |= conditionals > 0;
		conditionals = insn.op == ARM_IF_THEN ? insn.offset : conditionals - 1;
		step = arm_frame_step(&path.frame, &insn);
		if (insn.op == ARM_CALL && path.frame.is_outermost)
			number = skipped_number = number_of(flow, &path.frame);
		if ((number != skipped_number && !insn.is_conditional) ||
		    !fill(flow, &path, insn.size, number == skipped_number ? number : UINT16_MAX))
			return;

		if (insn.op == ARM_COMPARE) {
			path.compared_at = path.address;
			path.limit = insn.offset;
		}
		goes_on = follow_instruction(flow, &path, &insn, step);
		path.address += insn.size;
		if (!goes_on && !insn.is_conditional)
			break;
		if (!goes_on)
			path.frame = skipped;
		number = insn.op == ARM_PLAIN ? number : number_of(flow, &path.frame);
		if (!insn.is_conditional || number == skipped_number) {
			skipped = path.frame;
			skipped_number = number;
		}
		if (marks_at(flow, path.address) & (DATA | ENTRY)) {
			flow->run.returns |= arm_frame_is_empty(&path.frame);
			break;
		}
	}
	g_array_append_val(flow->run.ends, path.address);
}

static u32 skip_data_and_padding(const struct arm_flow *flow, u32 address)
{
	while (has(flow, address, 2)) {
		u32 half = word_at(flow, address) & 0xffff;

		if (address & 1 && (half == 0xbf00 || half == 0x46c0 || !half))
			address += 2;
		else if (marks_at(flow, address) & DATA)
			address += address & 1 ? 2 : 4;
		else if (word_at(flow, address) == (address & 1 ? 0x8000f3af : 0xe320f000))
			address += 4;
		else
			break;
	}
	return address;
}

static void follow_paths(struct arm_flow *flow)
{
	struct run *run = &flow->run;
	guint next_guess = 0, next_end = 0;
	struct path path;

	while (flow->steps_left) {
		if (run->paths->len) {
			path = g_array_index(run->paths, struct path, run->paths->len - 1);
			g_array_set_size(run->paths, run->paths->len - 1);
			follow_path(flow, path);
		} else if (next_guess < run->guesses->len) {
			path = g_array_index(run->guesses, struct path, next_guess++);
			if (is_free(flow, path.address))
				follow_path(flow, path);
		} else if (run->has_jump && next_end < run->ends->len) {
			guess(flow, skip_data_and_padding(flow, g_array_index(run->ends, u32,
									      next_end++)),
			      &run->at_jump);
		} else {
			break;
		}
	}
}

static void forget_run(struct arm_flow *flow)
{
	const GArray *filled = flow->run.filled;

	for (guint i = 0; i < filled->len; i++) {
		flow->numbers[g_array_index(filled, u32, i)] = 0;
		flow->marks[g_array_index(filled, u32, i)] &= ~INSIDE;
	}
}

/* Takes back the notes with one of @marks. With @of_data, only those that data has led to. */
static void forget_notes(struct arm_flow *flow, u8 marks, bool of_data)
{
	guint kept = 0;

	for (guint i = 0; i < flow->notes->len; i++) {
		const struct note note = g_array_index(flow->notes, struct note, i);

		if (note.mark & marks && (!of_data || marks_at(flow, note.cause) & DATA))
			flow->marks[index_of(flow, note.address)] &= ~note.mark;
		else
			g_array_index(flow->notes, struct note, kept++) = note;
	}
	g_array_set_size(flow->notes, kept);
}

/* A run that was misled blames guesses that may be right. Returns whether another can do better. */
static bool learn_from_run(struct arm_flow *flow)
{
	const struct run *run = &flow->run;

	forget_run(flow);
	forget_notes(flow, DATA, true);
	for (guint i = 0; !run->misled && i < run->blamed->len; i++)
		note(flow, g_array_index(run->blamed, u32, i), 0, DEAD_END);
	return run->misled || run->blamed->len;
}

/* Data seldom passes for code that returns, or that saves lr and then makes calls. */
static bool run_adds_up(const struct run *run, enum belief belief)
{
	return !run->misled && !run->blamed->len && !run->failed &&
	       (belief == SURE || run->returns || run->callees->len >= (belief == LIKELY ? 1 : 3));
}

static bool follow_function(struct arm_flow *flow, u32 address, bool is_outermost,
			    enum belief belief)
{
	struct run *run = &flow->run;

	run->by_fp = false;
	for (int i = 0; i < MOST_RUNS && flow->steps_left; i++) {
		const struct path path = {
			.address = address,
			.frame = { .fp = address & 1 ? 7 : 11, .by_fp = run->by_fp,
				   .is_outermost = is_outermost },
		};

		*run = (struct run) {
			g_array_set_size(run->paths, 0), g_array_set_size(run->guesses, 0),
			g_array_set_size(run->ends, 0), g_array_set_size(run->filled, 0),
			g_array_set_size(run->callees, 0), g_array_set_size(run->blamed, 0),
			.by_fp = run->by_fp,
		};
		g_array_append_val(run->paths, path);
		follow_paths(flow);
		if (flow->steps_left && run_adds_up(run, belief)) {
			forget_notes(flow, DEAD_END, false);
			g_array_set_size(flow->notes, 0);
			for (guint n = 0; n < run->callees->len; n++)
				add_entry(flow, g_array_index(run->callees, u32, n));
			return true;
		}
		if (!learn_from_run(flow) || (run->failed && belief != SURE))
			break;
	}
	forget_notes(flow, DATA | DEAD_END, false);
	return false;
}

static void follow_entries(struct arm_flow *flow, const gint *give_up)
{
	while (flow->entries->len && !g_atomic_int_get(give_up)) {
		u32 address = g_array_index(flow->entries, u32, flow->entries->len - 1);

		g_array_set_size(flow->entries, flow->entries->len - 1);
		if (!flow->numbers[index_of(flow, address)])
			follow_function(flow, address, false, SURE);
	}
}

static bool pushes_lr(const struct arm_flow *flow, u32 address)
{
	struct arm_instruction insn = arm_decode(address, word_at(flow, address));

	return insn.op == ARM_STORE && insn.offset < 0 && insn.list & 1 << ARM_LR &&
	       !insn.is_conditional;
}

/* Whether it comes to a call before it has saved lr or has branched. */
static bool calls_first(const struct arm_flow *flow, u32 address)
{
	for (int i = 0; i < LONGEST_START && !pushes_lr(flow, address); i++) {
		struct arm_instruction insn = arm_decode(address, word_at(flow, address));

		if (insn.op == ARM_CALL || insn.op == ARM_BRANCH ||
		    (insn.op == ARM_SET && insn.rd == ARM_PC))
			return insn.op == ARM_CALL;
		address += insn.size;
	}
	return false;
}

/* Most ARM instructions are unconditional, and Thumb code seldom looks like those. */
static bool may_be_arm(const struct arm_flow *flow, u32 address)
{
	return !(address % 4) && word_at(flow, address) >> 28 == 0xe;
}

static bool looks_like_arm(const struct arm_flow *flow, u32 address)
{
	int unconditional = 0;

	for (u32 i = 1; i < 8; i++)
		unconditional += may_be_arm(flow, address + 4 * i);
	return may_be_arm(flow, address) && unconditional >= 4;
}

static bool try_function(struct arm_flow *flow, u32 address, bool is_first)
{
	if (!(is_first || pushes_lr(flow, address)) ||
	    !follow_function(flow, address, false, is_first ? LIKELY : POSSIBLE))
		return false;
	flow->marks[index_of(flow, address)] |= ENTRY;
	return true;
}

static void try_the_rest(struct arm_flow *flow, const gint *give_up)
{
	bool is_first = true;

	for (u32 at = flow->start; has(flow, at, 2) && !g_atomic_int_get(give_up); at += 2) {
		u32 address = at | !looks_like_arm(flow, at);
		u32 after = skip_data_and_padding(flow, address) & ~1U;

		if (!is_free(flow, at)) {
			is_first = true;
		} else if (after != at) {
			at = after - 2;
		} else {
			if (try_function(flow, address, is_first) ||
			    (may_be_arm(flow, at) && try_function(flow, address ^ 1, is_first)))
				follow_entries(flow, give_up);
			is_first = false;
		}
	}
}

/* A segment may hold data too, so it is cut down to its sections of code. */
static void find_code(struct arm_flow *flow, Elf *elf)
{
	u64 start = UINT64_MAX, end = 0;
	Elf_Scn *section = NULL;
	GElf_Phdr segment;
	GElf_Shdr header;
	size_t size;
	const u8 *file = (const u8 *)elf_rawfile(elf, &size);

	while ((section = elf_next_section(elf, section, &header))) {
		if (header.sh_flags & SHF_EXECINSTR) {
			start = MIN(start, header.sh_addr);
			end = MAX(end, header.sh_addr + header.sh_size);
		}
	}
	for (int i = 0; file && !flow->len && gelf_getphdr(elf, i, &segment); i++) {
		u64 from = end ? MAX(start, segment.p_vaddr) : segment.p_vaddr;
		u64 to = MIN(end ?: UINT32_MAX, segment.p_vaddr + segment.p_filesz);

		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X) || from >= to ||
		    from % 4 || to > INT32_MAX || segment.p_offset > size ||
		    segment.p_filesz > size - segment.p_offset)
			continue;
		flow->code = file + segment.p_offset + (from - segment.p_vaddr);
		flow->start = from;
		flow->len = MIN(to - from, LARGEST_CODE) & ~1U;
	}
}

static void add_symbols(struct arm_flow *flow, Elf *elf)
{
	struct symbol_iter at = { .elf = elf };

	while (elf_next_code_symbol(&at)) {
		const char *name = elf_strptr(elf, at.strings, at.symbol.st_name);

		/* gcc's cold parts go on with the frame of the function that they belong to. */
		if (elf_is_function(&at.symbol) && name && !strstr(name, ".cold"))
			add_entry(flow, at.symbol.st_value | at.is_thumb);
	}
}

struct arm_flow *arm_flow_new(Elf *elf, Elf *debug, const gint *give_up)
{
	g_autoptr(GArray) paths = g_array_new(false, false, sizeof(struct path));
	g_autoptr(GArray) guesses = g_array_copy(paths);
	g_autoptr(GArray) entries = g_array_new(false, false, sizeof(u32));
	g_autoptr(GArray) ends = g_array_copy(entries);
	g_autoptr(GArray) filled = g_array_copy(entries);
	g_autoptr(GArray) callees = g_array_copy(entries);
	g_autoptr(GArray) blamed = g_array_copy(entries);
	g_autoptr(GArray) notes = g_array_new(false, false, sizeof(struct note));
	struct arm_flow *flow = g_new0(struct arm_flow, 1);
	GElf_Ehdr header;

	rows_init(&flow->rules, PERFNET_ABI_ARM);
	find_code(flow, elf);
	flow->marks = g_new0(u8, flow->len / 2);
	flow->numbers = g_new0(u16, flow->len / 2);
	flow->steps_left = (u64)flow->len * STEPS_PER_BYTE;
	flow->entries = entries;
	flow->notes = notes;
	flow->run = (struct run) { paths, guesses, ends, filled, callees, blamed, .by_fp = false };

	add_symbols(flow, elf);
	add_symbols(flow, debug);
	/* A library's entry may be that of an ordinary function, which returns. */
	if (gelf_getehdr(elf, &header) && has(flow, header.e_entry, 2) &&
	    calls_first(flow, header.e_entry))
		follow_function(flow, header.e_entry, true, SURE);
	follow_entries(flow, give_up);
	try_the_rest(flow, give_up);
	return flow;
}

void arm_flow_free(struct arm_flow *flow)
{
	if (!flow)
		return;
	g_bytes_unref(rows_finish(&flow->rules));
	g_free(flow->marks);
	g_free(flow->numbers);
	g_free(flow);
}

u64 arm_flow_rule_at(const struct arm_flow *flow, u64 address, struct perfnet_unwind_rule *rule)
{
	u16 number = address <= UINT32_MAX && has(flow, address, 2) ?
		     flow->numbers[index_of(flow, address)] : 0;

	if (!number)
		return address;
	*rule = rows_rule(&flow->rules, number);
	return address + 2;
}
