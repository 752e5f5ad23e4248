# Snakemake owns the graph. DVC calls it, and tracks its data, settings and metrics.
stages:
  # A user's own files can change without a trace in this repository, so they are read each time.
  fingerprint:
    foreach: ${collections}
    do:
      cmd: python -m bagwise.pipeline.fingerprint ${key} data/collections/${key}.txt
      always_changed: true
      outs:
        - data/collections/${key}.txt: {cache: false}
  studies:
    cmd: snakemake
    deps: [Snakefile, workflow, profiles/default, src/bagwise, requirements.txt, data/collections]
    params:
      - params.yaml:
    outs:
      - data/raw: {persist: true}
      - data/features: {persist: true}
      - data/results: {persist: true}
    metrics:
      - reports/metrics.json: {cache: false, persist: true}
