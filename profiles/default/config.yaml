# Snakemake reads this by itself.
keep-going: true         # a study that fails, as with no network, does not stop the others
rerun-triggers: [mtime]  # an output's name already holds its settings and code
ignore-incomplete: true  # an output gets its name only when it is whole
nolock: true             # the workflow takes a lock that a killed run does not leave behind
drop-metadata: true
scheduler: greedy
show-failed-logs: true
quiet: [rules, progress, host, reason]  # each job prints one line of its own
cores: all
