# Snakemake knows what is up to date, your own files' content included, so DVC always asks it.
stages:
  studies:
    cmd: bagwise run
    always_changed: true
    params:
      - params.yaml:
    outs:
      - data/raw: {persist: true}
      - data/features: {persist: true}
      - data/results: {persist: true}
    metrics:
      - reports/metrics.json: {cache: false, persist: true}
