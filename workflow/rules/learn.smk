"""Folds, and each learner's fits on them. A job is one thread and many fits."""


rule split_music:
    """Artist-disjoint folds."""
    input:
        planned_inputs,
    output:
        "data/{result}",
    wildcard_constraints:
        result=made_by("split_music"),
    log:
        "logs/{result}.log",
    resources:
        mem_mb=megabytes(500, 3),
        runtime=minutes(5),
    shell:
        LOGGED_STEP


rule split_bags:
    """Folds that keep each group of bags whole."""
    input:
        planned_inputs,
    output:
        "data/{result}",
    wildcard_constraints:
        result=made_by("split_bags"),
    log:
        "logs/{result}.log",
    resources:
        mem_mb=megabytes(500, 3),
        runtime=minutes(5),
    shell:
        LOGGED_STEP


rule fit_music:
    """One learner's fits: every tag, at its share of the folds and granularities."""
    input:
        planned_inputs,
    output:
        "data/{result}",
    wildcard_constraints:
        result=made_by("fit_music"),
    log:
        "logs/{result}.log",
    resources:
        mem_mb=megabytes(1500, 20),
        runtime=minutes(20, 1),
    shell:
        LOGGED_STEP


rule fit_bags:
    """One learner's tuning and refits, on its share of the folds."""
    input:
        planned_inputs,
    output:
        "data/{result}",
    wildcard_constraints:
        result=made_by("fit_bags"),
    log:
        "logs/{result}.log",
    resources:
        mem_mb=megabytes(2000, 40),
        runtime=minutes(30, 5),
    shell:
        LOGGED_STEP


rule check_solvers:
    """A sample of the study's problems, solved again by cvxpy."""
    input:
        planned_inputs,
    output:
        "data/{result}",
    wildcard_constraints:
        result=made_by("check_solvers"),
    log:
        "logs/{result}.log",
    resources:
        mem_mb=megabytes(1500, 20),
        runtime=minutes(20),
    shell:
        LOGGED_STEP
