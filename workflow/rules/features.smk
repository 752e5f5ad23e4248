"""From files to a corpus of tagged bags.

Rules with many threads go first, or fits, which take one core each, would keep them waiting.
"""


rule read:
    """A data set that comes with its features."""
    input:
        planned_inputs,
    output:
        "data/{result}",
    wildcard_constraints:
        result=made_by("read"),
    log:
        "logs/{result}.log",
    resources:
        mem_mb=megabytes(1000, 10),
        runtime=minutes(10, 0.05),
    shell:
        LOGGED_STEP


rule describe_audio:
    """Clips and their features."""
    input:
        planned_inputs,
    output:
        "data/{result}",
    wildcard_constraints:
        result=made_by("describe_audio"),
    log:
        "logs/{result}.log",
    priority: 1
    threads: 8
    resources:
        mem_mb=megabytes(2000, 0.5),
        runtime=minutes(10, 0.05),
    shell:
        LOGGED_STEP


rule segment:
    """Regions, by normalized cuts."""
    input:
        planned_inputs,
    output:
        "data/{result}",
    wildcard_constraints:
        result=made_by("segment"),
    log:
        "logs/{result}.log",
    priority: 1
    threads: 8
    resources:
        mem_mb=megabytes(1500, 1),
        runtime=minutes(10, 0.02),
    shell:
        LOGGED_STEP


rule vocabulary:
    """Textons, from a fixed source."""
    output:
        "data/{result}",
    wildcard_constraints:
        result=made_by("vocabulary"),
    log:
        "logs/{result}.log",
    resources:
        mem_mb=megabytes(1000),
        runtime=minutes(10),
    shell:
        LOGGED_STEP


rule describe_images:
    """Each region's features."""
    input:
        planned_inputs,
    output:
        "data/{result}",
    wildcard_constraints:
        result=made_by("describe_images"),
    log:
        "logs/{result}.log",
    priority: 1
    threads: 8
    resources:
        mem_mb=megabytes(2000, 2),
        runtime=minutes(10, 0.1),
    shell:
        LOGGED_STEP


rule collect:
    """A user's own collection."""
    output:
        "data/{result}",
    wildcard_constraints:
        result=made_by("collect"),
    log:
        "logs/{result}.log",
    priority: 1
    threads: 8
    resources:
        mem_mb=megabytes(4000),
        runtime=minutes(240),
    shell:
        LOGGED_STEP
