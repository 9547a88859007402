# shellcheck shell=sh
# Becomes the binary with the given SHA-256, after asking for it if the host has no intact copy.
# Parameters: charter's folder, the digest, the size, a name that no other session uses, the binary's arguments.
folder=$1 digest=$2 size=$3 partial=bin/partial-$4
binary=bin/charter-$digest
shift 4

fail() {
	rm -f "$partial"
	echo "$1" >&2
	exit 1
}

intact() {
	[ -f "$1" ] && [ "$({ sha256sum || shasum -a 256; } <"$1" 2>/dev/null | cut -c 1-64)" = "$digest" ]
}

advice="set the pool's folder: to a folder of your own"
{ cd && (umask 077 && mkdir -p "$folder/bin") && cd "$folder"; } || fail "$advice"
# Whoever else could write here could have us run anything.
[ -n "$(find . -prune -user "$(id -u)" ! -perm -002)" ] || fail "it is not yours alone; $advice"

if intact "$binary" && [ -x "$binary" ]; then
	touch "$binary"
else
	find bin -type f \( -name 'charter-*' -mtime +30 -o -name 'partial-*' -mtime +0 \) -exec rm -f {} +
	echo "charter-link: wanting"
	head -c "$size" >"$partial" || fail "cannot store the runner; make room, or $advice"
	intact "$partial" || fail "the runner did not arrive intact, or the host has neither sha256sum nor shasum"
	{ chmod 700 "$partial" && mv -f "$partial" "$binary"; } || fail "$advice"
fi
echo "charter-link: starting"
exec "$PWD/$binary" "$@"
