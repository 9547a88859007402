# A spot market to rehearse on. Zone north closes after 20 s, and south 25 s later.
pools:
  sky:
    catalog: catalog.csv
    driver: local
    billing: {minimum: 1s}
    spot:
      trace: squall.csv
      notice: 5s
      visible: true
      start: 2026-03-09T00:00:00Z
grace: 2s
save: 2s
restore: 1s
