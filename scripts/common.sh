# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Shared by the set-up scripts.

CACHE=${PERFNET_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/perfnet}
KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

say()
{
	printf '==> %s\n' "$*" >&2
}

die()
{
	printf '%s: %s\n' "${0##*/}" "$*" >&2
	exit 1
}

# os_release FIELD
os_release()
{
	sed -n "s/^$1=//p" /etc/os-release | tr -d '"'
}

# debian_arch MACHINE
debian_arch()
{
	case $1 in
	x86_64) echo amd64 ;;
	aarch64) echo arm64 ;;
	arm) echo armhf ;;
	*) echo "$1" ;;
	esac
}

# gnu_triplet ARCH: of a Debian architecture.
gnu_triplet()
{
	case $1 in
	amd64) echo x86_64-linux-gnu ;;
	arm64) echo aarch64-linux-gnu ;;
	armhf) echo arm-linux-gnueabihf ;;
	riscv64) echo riscv64-linux-gnu ;;
	*) die "no target of perfnet's has the architecture '$1'" ;;
	esac
}

# suite_with ARCH: the oldest release that the tests use for it. Debian 12 has no riscv64.
suite_with()
{
	[ "$1" = riscv64 ] && echo trixie || echo bookworm
}

# The address that this machine's own apt has for its release, or for that release with SUFFIX.
own_mirror()
{
	# shellcheck disable=SC2016 # apt expands these fields itself
	apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
		awk -v suite="$(os_release VERSION_CODENAME)$1" \
			'$1 == suite && !found++ { sub("/$", "", $2); print $2 }'
}

# mirror_for SUITE: only on Debian itself are the machine's own mirrors Debian's.
mirror_for()
{
	local suffix='' mirror=${PERFNET_MIRROR:-}

	[[ $1 != *-security ]] || suffix=-security
	if [ -z "$mirror" ] && [ "$(os_release ID)" = debian ]; then
		own_mirror "$suffix" | grep . && return
	fi
	[ -n "$mirror" ] || mirror=$(sed -n 's/^DEF_MIRROR="\(.*\)"$/\1/p' /usr/sbin/debootstrap) ||
		true
	[ -n "$mirror" ] || die "no Debian mirror is known here; set PERFNET_MIRROR to one's address"
	echo "${mirror%/}$suffix"
}

# source_line SUITE: a sources.list line for any Debian suite.
source_line()
{
	local mirror

	mirror=$(mirror_for "$1") || exit
	echo "deb [signed-by=$KEYRING] $mirror $1 main"
}

# with_apt COMMAND...: downloads take turns, since they share the package lists.
with_apt()
{
	mkdir -p "$CACHE"
	(
		flock 8
		"$@"
	) 8> "$CACHE/apt.lock"
}

# use_suite SUITE [ARCH]: point APT_OPTS at a private package list of one Debian suite. The
# machine's own apt lends its proxies, and neither its hooks, its pins nor its state.
use_suite()
{
	local arch=${2:-amd64}
	local dir=$CACHE/apt/$1-$arch

	mkdir -p "$dir/lists/partial" "$dir/cache/archives/partial" "$dir/empty"
	source_line "$1" > "$dir/sources.list"
	[[ $1 != *-backports ]] || source_line "${1%-*}" >> "$dir/sources.list"
	cat > "$dir/apt.conf" <<- EOF
		#clear APT::Update;
		#clear APT::Default-Release;
		#clear AptCli;
		APT { Architecture "$arch"; Install-Recommends "false"; Sandbox::User "$(id -un)"; };
		Acquire { Languages "none"; Retries "3"; };
		Debug::NoLocking "true";
		Dir::Cache "$dir/cache";
		Dir::Etc { SourceList "$dir/sources.list"; SourceParts "$dir/empty"; };
		Dir::Etc { Preferences "$dir/none"; PreferencesParts "$dir/empty"; };
		Dir::State { Lists "$dir/lists"; status "/dev/null"; };
	EOF
	APT_OPTS=(-qq -c "$dir/apt.conf" -o "APT::Architectures=$arch")
	apt-get "${APT_OPTS[@]}" --error-on=any update >&2 ||
		die "cannot get the packages of Debian's $1; set PERFNET_MIRROR to a mirror that has them"
}

# newest_package REGEX: the highest-numbered match in the suite in use.
newest_package()
{
	apt-cache "${APT_OPTS[@]}" pkgnames | grep -E "$1" | sort -V | tail -n 1 ||
		die "Debian has no package that matches $1"
}

# unpack [--closure] DIR PACKAGE...: with --closure, all that they depend on too, but for the C
# library. Nothing is installed, since that would start servers here, or change this machine's boot.
unpack()
{
	local how=(download) dir debs deb

	debs=$(mktemp -d "$CACHE/debs.XXXXXX")
	if [ "$1" = --closure ]; then
		how=(install --download-only -o "Dir::Cache::archives=$debs")
		shift
	fi
	dir=$1
	shift
	(cd "$debs" && apt-get "${APT_OPTS[@]}" "${how[@]}" "$@" >&2)
	[ "${how[0]}" = download ] || rm "$debs"/libc6_*.deb
	mkdir -p "$dir"
	for deb in "$debs"/*.deb; do
		dpkg -x "$deb" "$dir"
	done
	rm -r "$debs"
}

is_cached()
{
	[ -e "$1/done" ] && [ "$(< "$1/done")" = "$2" ]
}

# cached DIR RECIPE COMMAND...: runs the command to fill DIR, unless the same recipe has made it.
cached()
{
	is_cached "$1" "$2" && return
	mkdir -p "${1%/*}"
	(
		flock 9
		is_cached "$1" "$2" && exit
		rm -rf "$1"
		mkdir -p "$1"
		"${@:3}"
		echo "$2" > "$1/done"
	) 9> "$1.lock"
}
