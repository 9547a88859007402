#!/bin/sh
# long.sh saves|pretends: writes a sequence in which each number depends on the last. Half way it waits
# for the file "go", and a save waits for the file "save", so that a test can act at those points.

n=0 x=1
if [ "$1" = saves ] && [ -n "$CHARTER_RESUMED" ]; then
	read -r n x <"$CHARTER_CHECKPOINT/state"
else
	: >output
fi
trap 'told=yes' TERM

leave() {
	echo >>signalled
	while [ ! -e save ]; do sleep 0.02; done
	[ "$1" = saves ] && echo "$n $x" >"$CHARTER_CHECKPOINT/state"
	exit 0
}

while [ "$n" -lt 1000 ]; do
	[ -n "$told" ] && leave "$1"
	if [ "$n" = 500 ] && [ ! -e go ]; then
		echo "$CHARTER_ATTEMPT" >>waiting
		sleep 0.02
		continue
	fi
	n=$((n + 1)) x=$((x * 48271 % 2147483647))
	echo "$n $x" >>output
done
