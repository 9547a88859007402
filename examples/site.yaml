pools:
  lab: {hosts: 4, cpus: 8, memory: 32GiB}
save: 30s
restore: 30s
