# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Shared by the set-up scripts.

CACHE=${PERFNET_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/perfnet}
mkdir -p "$CACHE"

say()
{
	printf '==> %s\n' "$*" >&2
}

die()
{
	printf '%s: %s\n' "${0##*/}" "$*" >&2
	exit 1
}

# The Debian mirror that this machine already uses for SUITE.
mirror_of()
{
	# shellcheck disable=SC2016 # apt expands these fields itself
	apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
		awk -v suite="$1" '$1 == suite { print $2; exit }'
}

# source_line SUITE: a sources.list line for any Debian suite, on that mirror.
source_line()
{
	local own mirror

	own=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
	[[ $1 != *-security ]] || own+=-security
	mirror=$(mirror_of "$own")
	[ -n "$mirror" ] || die "apt has no source for $own; add Debian's to sources.list"
	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main"
}

# use_suite SUITE [ARCH]: point APT_OPTS at a private package list of one Debian
# suite, so that the machine's own apt state stays as it is.
use_suite()
{
	local arch=${2:-amd64}
	local dir=$CACHE/apt/$1-$arch

	mkdir -p "$dir/lists/partial" "$dir/cache/archives/partial"
	source_line "$1" > "$dir/sources.list"
	APT_OPTS=(-o "Dir::State::Lists=$dir/lists" -o "Dir::Cache=$dir/cache"
		  -o "Dir::Etc::SourceList=$dir/sources.list" -o Dir::Etc::SourceParts=/dev/null
		  -o Dir::State::status=/dev/null -o "APT::Sandbox::User=$(id -un)"
		  -o "APT::Architecture=$arch" -o "APT::Architectures=$arch")
	apt-get "${APT_OPTS[@]}" update >&2
}

# newest_package REGEX: the highest-numbered match in the suite in use.
newest_package()
{
	apt-cache "${APT_OPTS[@]}" pkgnames | grep -E "$1" | sort -V | tail -n 1 ||
		die "Debian has no package that matches $1"
}

# unpack DIR PACKAGE...: installing a kernel package would change this
# machine's boot, so packages are only unpacked.
unpack()
{
	local dir=$1 debs deb

	shift
	debs=$(mktemp -d "$CACHE/debs.XXXXXX")
	(cd "$debs" && apt-get "${APT_OPTS[@]}" download "$@" >&2)
	mkdir -p "$dir"
	for deb in "$debs"/*.deb; do
		dpkg -x "$deb" "$dir"
	done
	rm -r "$debs"
}
