#!/bin/sh
# Counts to 60, one a second. On TERM it saves its place, and it goes on from there.
place=$CHARTER_CHECKPOINT/place
n=$(cat "$place" 2>/dev/null || echo 0)
trap 'echo "$n" >"$place"; exit' TERM
echo "attempt $CHARTER_ATTEMPT begins at $n"
while [ "$n" -lt 60 ]; do
	sleep 1 &
	wait
	n=$((n + 1))
done
echo "counted to $n"
