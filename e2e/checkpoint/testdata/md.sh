#!/bin/sh
# Usage: md.sh SHARED. Runs GROMACS as docs/checkpoints.md has it, but with a save every six seconds.
hostname >>"$1/began"

# Until the test is ready, the run gets a twentieth of the time, so that it lasts without costing much.
(
	trap '' TERM
	while [ ! -e "$1/hurry" ] && kill -STOP $$; do
		sleep 0.4
		kill -CONT $$
		sleep 0.02
	done
) 2>/dev/null &

state=$CHARTER_CHECKPOINT/md.cpt
exec gmx -quiet mdrun -nt 1 -reprod -deffnm md -cpi "$state" -cpo "$state" -cpt 0.1
