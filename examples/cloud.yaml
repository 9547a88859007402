# A small host of your own, and an imaginary cloud for the rest.
pools:
  lab: {hosts: 1, cpus: 2, memory: 8GiB}
  sky:
    catalog: catalog.csv
    speeds: speeds.csv
    max_machines: 10
    boot: 90s
    billing: {unit: 1s, minimum: 60s}
    disk: {size: 30GiB, price: 0.10}
    system_memory: 512MiB + 7.5%
