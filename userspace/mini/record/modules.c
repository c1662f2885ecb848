// SPDX-License-Identifier: GPL-2.0
/*
 * User space hears of a module only after the fact. So a new one is dated back
 * to the last look, unless another had its place then: then the time between
 * belongs to neither, and its samples get no name rather than a wrong one.
 */
#include <nettle/sha2.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "core/greeting.h"
#include "mini/base/textfile.h"
#include "mini/record/recording.h"

#define MOST_GONE	256

/* At an unload, initstate goes before the uevent is sent. Its inode is new at each load. */
static u64 identity_of(const char *name)
{
	char path[128];
	struct stat st;

	snprintf(path, sizeof(path), "/sys/module/%.63s/initstate", name);
	return stat(path, &st) ? 0 : st.st_ino;
}

/* Reading the symbols takes long, so the digest is of what decides them. */
static void make_digest(struct module *module)
{
	struct utsname uts = {};
	struct sha256_ctx hash;
	char note[64];
	int len = file_text(note, sizeof(note), "/sys/module/%s/notes/.note.gnu.build-id",
			    module->name);

	uname(&uts);
	sha256_init(&hash);
	sha256_update(&hash, sizeof(uts.release), (const u8 *)uts.release);
	sha256_update(&hash, sizeof(uts.version), (const u8 *)uts.version);
	if (len > 0) {
		sha256_update(&hash, len, (const u8 *)note);
	} else {
		sha256_update(&hash, PERFNET_ID_SIZE, perfnet_boot_id);
		sha256_update(&hash, sizeof(module->identity), (const u8 *)&module->identity);
	}
	sha256_digest(&hash, sizeof(module->digest), module->digest);
}

static bool module_has(const struct module *module, u64 address)
{
	return address - module->start < module->size;
}

/* The size in /proc/modules includes data, which need not lie after the text. */
static void end_before(struct module *module, u64 address)
{
	if (address != module->start && module_has(module, address))
		module->size = address - module->start;
}

static struct module *add_module(struct modules *modules, const struct module *model)
{
	struct module *module = malloc(sizeof(*module));

	if (module) {
		*module = *model;
		module->next = modules->first;
		module->serial = ++modules->epoch;
		module->symbols = (struct perfnet_buffer) {};
		module->has_symbols = false;
		modules->first = module;
	}
	return module;
}

/* "NAME SIZE USERS NEEDED-BY STATE ADDRESS" */
static void take_line(struct modules *modules, char *line)
{
	struct module found = { .seen = true };

	snprintf(found.name, sizeof(found.name), "%s", next_word(&line));
	found.size = strtoull(next_word(&line), NULL, 10);
	for (int i = 0; i < 3; i++)
		next_word(&line);
	found.start = strtoull(next_word(&line), NULL, 16);
	found.identity = found.start ? identity_of(found.name) : 0;
	if (!found.identity)
		return;

	for (struct module *known = modules->first; known; known = known->next) {
		if (!known->unloaded && known->identity == found.identity &&
		    known->start == found.start) {
			known->seen = true;
			return;
		}
	}

	end_before(&found, file_number("/sys/module/%s/sections/.note.gnu.build-id", found.name));
	end_before(&found,
		   file_number("/sys/module/%s/sections/.gnu.linkonce.this_module", found.name));
	make_digest(&found);
	add_module(modules, &found);
}

/* Ends the time of an older module whose range meets that of @new. */
static void displace(struct modules *modules, struct module *old, struct module *new, u64 since,
		     u64 now)
{
	struct module rest = *old;

	old->unloaded = since;
	if (!old->seen) {
		new->loaded = now;
		return;
	}

	/* It is still there, and was only thought to be longer. */
	rest.loaded = since + 1;
	end_before(&rest, new->start);
	add_module(modules, &rest);
}

/* Those with a serial above @known are new. */
static void date_module(struct modules *modules, struct module *new, u64 known, u64 since, u64 now)
{
	struct module *other;

	new->loaded = known ? since + 1 : 0;
	for (other = modules->first; other; other = other->next) {
		if (other->seen && !other->unloaded)
			end_before(new, other->start);
	}
	for (other = modules->first; other; other = other->next) {
		if (other == new ||
		    (!module_has(other, new->start) && !module_has(new, other->start)))
			continue;
		if (other->unloaded == since && !other->seen)
			new->loaded = now;
		else if (!other->unloaded && other->serial > known)
			end_before(other, new->start);
		else if (!other->unloaded)
			displace(modules, other, new, since, now);
	}
}

static void scan_proc(struct modules *modules, u64 known, u64 now)
{
	scoped_fd fd = file_open(O_RDONLY, "/proc/modules");
	u64 since = modules->unchanged_until + 1;
	struct module *module;
	struct lines lines;
	char *line;

	if (fd < 0)
		return;

	for (module = modules->first; module; module = module->next)
		module->seen = false;
	for (lines_init(&lines, fd); (line = lines_next(&lines));)
		take_line(modules, line);

	now = MAX(now, since + 2);
	for (module = modules->first; module && module->serial > known; module = module->next)
		date_module(modules, module, known, since, now);
	for (module = modules->first; module; module = module->next) {
		if (!module->seen && !module->unloaded) {
			module->unloaded = now;
			modules->epoch++;
		}
	}
	modules->unchanged_until = now;
}

void modules_init(struct modules *modules, struct timebase *timebase)
{
	*modules = (struct modules) { .timebase = timebase, .epoch = 1 };
	scan_proc(modules, 0, timebase_now(timebase));
}

void modules_scan(struct modules *modules)
{
	u64 offset = modules->timebase->offset;

	timebase_sync(modules->timebase);
	modules->unchanged_until += modules->timebase->offset - offset;
	scan_proc(modules, modules->epoch, timebase_now(modules->timebase));
}

static void unlink_module(struct module **link)
{
	struct module *module = *link;

	*link = module->next;
	perfnet_buffer_free(&module->symbols);
	free(module);
}

/* The only place where the list shrinks, so that a scan frees nothing under a reader. */
int perfnet_os_serve_modules(struct perfnet_request *req)
{
	struct module **link = &req->rec->os->modules.first;
	unsigned int gone = 0;

	while (*link) {
		const struct module *module = *link;
		struct perfnet_module wire = {
			.serial = htole64(module->serial),
			.start = htole64(module->start),
			.size = htole64(module->size),
			.loaded = htole64(module->loaded),
			.unloaded = htole64(module->unloaded),
		};

		memcpy(wire.digest, module->digest, sizeof(wire.digest));
		memcpy(wire.name, module->name, sizeof(wire.name));
		perfnet_put(&req->out, &wire, sizeof(wire));
		if (module->unloaded && ++gone > MOST_GONE)
			unlink_module(link);
		else
			link = &(*link)->next;
	}
	return 0;
}

void modules_free(struct modules *modules)
{
	while (modules->first)
		unlink_module(&modules->first);
}
