# snakemake --profile profiles/slurm. Each rule works out its own threads, memory and time.
executor: slurm
jobs: 100
retries: 2        # with twice the memory each time
latency-wait: 60  # for shared file systems
