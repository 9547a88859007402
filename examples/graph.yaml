# Three steps, of which the second is an array. The keys at the top are the job's, or defaults for every step.
name: squares
deadline: +10m
budget: 0.50
time: 20s
estimate: 2s
steps:
  prepare:
    command: mkdir -p squares
  square:
    after: prepare
    command: echo $((CHARTER_TASK * CHARTER_TASK)) > squares/$CHARTER_TASK
    array: 1-12
    profile: cpu
  add:
    after: square
    command: awk '{ sum += $1 } END { print sum }' squares/* && rm -r squares
    memory: 6G
    time: 10s
