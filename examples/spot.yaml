# An imaginary cloud with a spot market in two zones. Its history is invented.
pools:
  sky:
    catalog: catalog.csv
    markets: [on-demand, spot]
    boot: 90s
    billing: {unit: 1s, minimum: 60s}
    spot:
      trace: spot.csv
      start: 2026-03-09   # time zero of a simulation, with a week before it to learn from
      notice: 2m
save: 1m
restore: 1m
