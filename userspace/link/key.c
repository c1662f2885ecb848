// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <nettle/hmac.h>
#include <nettle/memops.h>
#include <sys/random.h>

#include "link/key.h"
#include "lib/text.h"

void random_bytes(void *to, size_t len)
{
	if (getentropy(to, len))
		g_error("the system has no random numbers: %s", g_strerror(errno));
}

bool key_load(struct key *key, const char *path, GError **error)
{
	char text[PERFNET_KEYFILE_MAX];
	auto_fd fd = -1;
	ssize_t len;

	key->present = false;
	if (!path)
		return true;
	if (perfnet_parse_key(path, strlen(path), key->bytes))
		return fail(error, ERROR_USAGE,
			    "--keyfile takes the path of a key file, not the key");

	fd = open(path, O_RDONLY | O_CLOEXEC);
	len = fd < 0 ? -1 : read(fd, text, sizeof(text));
	if (len < 0)
		return fail_errno(error, "cannot read the key in %s", path);

	key->present = len < (ssize_t)sizeof(text) && perfnet_parse_key(text, len, key->bytes);
	explicit_bzero(text, sizeof(text));
	return key->present ||
	       fail(error, EINVAL, "%s does not hold 64 hex digits; make a key with perfnet keygen",
		    path);
}

void key_format(const u8 key[PERFNET_KEY_SIZE], char text[KEY_TEXT_SIZE])
{
	for (size_t i = 0; i < PERFNET_KEY_SIZE; i++)
		snprintf(text + 2 * i, 4, "%02x\n", key[i]);
}

bool key_generate(const char *path, GError **error)
{
	auto_fd fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	char text[KEY_TEXT_SIZE];
	u8 key[PERFNET_KEY_SIZE];
	bool written;

	if (fd < 0 && errno == EEXIST)
		return fail(error, EEXIST,
			    "%s exists, and may be a key in use; choose another name", path);
	if (fd < 0)
		return fail_errno(error, "cannot create %s", path);

	random_bytes(key, sizeof(key));
	key_format(key, text);

	written = write_all(fd, text, strlen(text)) || fail_errno(error, "cannot write %s", path);
	explicit_bzero(key, sizeof(key));
	explicit_bzero(text, sizeof(text));
	if (!written)
		unlink(path);
	return written;
}

void key_mac(const struct key *key, const struct iovec *parts, int count,
	     u8 digest[PERFNET_MAC_SIZE])
{
	struct hmac_sha256_ctx mac;

	hmac_sha256_set_key(&mac, sizeof(key->bytes), key->bytes);
	for (int i = 0; i < count; i++) {
		/* An empty part may have no address, and nettle would pass that to memcpy(). */
		if (parts[i].iov_len)
			hmac_sha256_update(&mac, parts[i].iov_len, parts[i].iov_base);
	}
	hmac_sha256_digest(&mac, PERFNET_MAC_SIZE, digest);
	explicit_bzero(&mac, sizeof(mac));
}

bool mac_equal(const u8 *a, const u8 *b)
{
	return memeql_sec(a, b, PERFNET_MAC_SIZE);
}
