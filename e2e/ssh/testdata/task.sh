# shellcheck shell=sh
# A task that tells the test what it does, through the folder $1, and ends when it is released.
task=${CHARTER_TASK:-0}
witness=$1/$CHARTER_JOB.$task

# The kernel that all hosts share frees this lock only when the attempt's last process has gone.
exec 9>>"$witness.lock"
flock -n 9 || hostname >>"$1/twice"

mkdir -p out
echo "result $task" >"out/$task"
echo "began $task"
hostname >>"$witness.began"
until [ -e "$1/release" ] || [ -e "$1/release.$(hostname)" ]; do sleep 0.1; done
hostname >>"$witness.ended"
