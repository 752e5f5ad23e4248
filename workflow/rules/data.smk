"""Getting the files of a data set."""


rule download:
    """Local, since compute nodes often have no network, and unlogged, to show its progress."""
    output:
        directory("data/{result}"),
    wildcard_constraints:
        result=made_by("download"),
    localrule: True
    shell:
        STEP


rule generate:
    """A demo data set."""
    output:
        directory("data/{result}"),
    wildcard_constraints:
        result=made_by("generate"),
    log:
        "logs/{result}.log",
    resources:
        mem_mb=megabytes(1000),
        runtime=minutes(10),
    shell:
        LOGGED_STEP
