// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/sendfile.h>

#include "symbols/cache.h"
#include "symbols/elf_write.h"
#include "util/message.h"

#define LONGEST_FOLDER	1024

/* Returns "dir" from the [buildid] section of one of perf's configuration files, or NULL. */
static char *read_buildid_dir(const char *path)
{
	g_autofree char *text = NULL;
	g_auto(GStrv) lines = NULL;
	bool in_section = false;
	char *dir = NULL;

	if (!g_file_get_contents(path, &text, NULL, NULL))
		return NULL;

	lines = g_strsplit(text, "\n", -1);
	for (char **line = lines; *line; line++) {
		char *value;

		(*line)[strcspn(*line, "#;")] = '\0';
		value = strchr(g_strstrip(*line), '=');
		if (**line == '[')
			in_section = !g_ascii_strcasecmp(*line, "[buildid]");
		if (!in_section || !value)
			continue;
		*value++ = '\0';
		if (!g_ascii_strcasecmp(g_strchomp(*line), "dir")) {
			g_free(dir);
			dir = g_shell_unquote(g_strchug(value), NULL);
		}
	}
	return dir;
}

static const char *cache_root(void)
{
	g_autofree char *own = NULL;
	static char *root;

	if (root)
		return root;

	own = g_build_filename(g_get_home_dir(), ".perfconfig", NULL);
	root = g_getenv("PERF_CONFIG") ? read_buildid_dir(g_getenv("PERF_CONFIG")) :
	       read_buildid_dir(own) ?: read_buildid_dir("/etc/perfconfig");
	if (!root)
		root = g_build_filename(g_get_home_dir(), ".debug", NULL);
	return root;
}

char *cache_path(const char *name)
{
	return g_build_filename(cache_root(), name, NULL);
}

static char *link_path(const struct perfnet_build_id *id)
{
	char text[ID_TEXT_SIZE];

	id_text(id, text);
	return g_strdup_printf("%s/.build-id/%.2s/%s", cache_root(), text,
			       id->size ? text + 2 : "");
}

char *cache_find(const struct perfnet_build_id *id, const char *part)
{
	g_autofree char *entry = link_path(id);
	g_autofree char *path = g_build_filename(entry, part, NULL);

	if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return g_steal_pointer(&path);

	/* In caches from old versions of perf, the link leads to the file itself. */
	if (strcmp(part, "debug") != 0 && g_file_test(entry, G_FILE_TEST_IS_REGULAR))
		return g_steal_pointer(&entry);
	return NULL;
}

bool cache_has(const struct perfnet_build_id *id, const char *part)
{
	g_autofree char *path = cache_find(id, part);

	return path;
}

char *cache_name(const struct perfnet_build_id *id)
{
	g_autofree char *entry = link_path(id);
	g_autofree char *target = g_file_read_link(entry, NULL);

	return target ? g_path_get_dirname(target) : NULL;
}

static bool fail_to_write(GError **error)
{
	return fail_errno(error, "cannot write to the symbol cache in %s", cache_root());
}

bool cache_temp_open(struct cache_temp *temp, GError **error)
{
	g_autofree char *path = g_build_filename(cache_root(), ".perfnet-XXXXXX", NULL);

	if (g_mkdir_with_parents(cache_root(), 0755))
		return fail_to_write(error);

	temp->fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0644);
	if (temp->fd < 0)
		return fail_to_write(error);
	temp->path = g_steal_pointer(&path);
	return true;
}

bool cache_temp_write(struct cache_temp *temp, const void *data, size_t len, GError **error)
{
	return write_all(temp->fd, data, len) || fail_to_write(error);
}

/* A hard link would not do, since the files of a build tree get rewritten in place. */
bool cache_temp_copy(struct cache_temp *temp, const char *path, GError **error)
{
	auto_fd from = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t done = from < 0 ? -1 : 1;

	while (done > 0)
		done = sendfile(temp->fd, from, NULL, 1 << 30);
	return !done || fail_errno(error, "cannot copy %s to the symbol cache", path);
}

void cache_temp_clear(struct cache_temp *temp)
{
	close_fd(&temp->fd);
	if (temp->path)
		unlink(temp->path);
	g_free(temp->path);
	*temp = (struct cache_temp)CACHE_TEMP_INIT;
}

/* The folder for @name must not lead upwards, through .build-id, or into the kernel's folder. */
static char *folder_for(const char *name)
{
	g_autofree char *safe = escape(name);
	g_auto(GStrv) parts = g_strsplit(safe, "/", -1);
	GString *folder = g_string_new(NULL);

	for (char **part = parts; *part && folder->len < LONGEST_FOLDER; part++) {
		bool special = **part == '.' || (**part == '[' && *name == '/');

		if (**part)
			g_string_append_printf(folder, "%s%.200s/", special ? "_" : "", *part);
	}
	return g_string_free(folder, false);
}

static bool make_entry(const char *entry, const struct perfnet_build_id *id, const char *name)
{
	char text[ID_TEXT_SIZE];
	g_autofree char *folder = folder_for(name);
	g_autofree char *target = g_strconcat("../../", folder, id_text(id, text), NULL);
	g_autofree char *path = g_build_filename(cache_root(), folder, text, NULL);
	g_autofree char *links = g_path_get_dirname(entry);

	if (g_mkdir_with_parents(path, 0755) || g_mkdir_with_parents(links, 0755))
		return false;
	if (!symlink(target, entry) || g_file_test(entry, G_FILE_TEST_IS_DIR))
		return true;

	/* A link that is in the way is replaced if someone has deleted its folder. */
	return !g_file_test(entry, G_FILE_TEST_EXISTS) && !unlink(entry) && !symlink(target, entry);
}

bool cache_commit(struct cache_temp *temp, const struct perfnet_build_id *id, const char *name,
		  const char *part, GError **error)
{
	g_autofree char *entry = link_path(id);
	g_autofree char *path = g_build_filename(entry, part, NULL);

	if (!g_file_test(entry, G_FILE_TEST_IS_DIR) && !make_entry(entry, id, name) &&
	    !make_entry(entry, id, "/perfnet/other"))
		return fail_to_write(error);

	if (!renameat2(AT_FDCWD, temp->path, AT_FDCWD, path, RENAME_NOREPLACE))
		g_free(g_steal_pointer(&temp->path));
	else if (link(temp->path, path) && errno != EEXIST)
		return fail_to_write(error);
	return true;
}

bool cache_replace(struct cache_temp *temp, const char *path, GError **error)
{
	if (rename(temp->path, path))
		return fail_to_write(error);
	g_free(g_steal_pointer(&temp->path));
	return true;
}

bool cache_overwrite(struct cache_temp *temp, const struct perfnet_build_id *id, const char *name,
		     const char *part, GError **error)
{
	g_autofree char *old = cache_find(id, part);

	return old ? cache_replace(temp, old, error) : cache_commit(temp, id, name, part, error);
}

bool cache_add_image(const struct elf_image *image, const struct perfnet_build_id *id,
		     const char *name, const char *part, GError **error)
{
	auto_cache_temp temp = CACHE_TEMP_INIT;

	cache_temp_open(&temp, error);
	return temp.path && elf_write_image(temp.fd, id, image, error) &&
	       cache_commit(&temp, id, name, part, error);
}
