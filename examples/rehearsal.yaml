# The imaginary cloud of cloud.yaml, to rehearse on: each machine is this computer, and nobody is billed.
pools:
  sky:
    catalog: catalog.csv
    speeds: speeds.csv
    max_machines: 4
    driver: local
