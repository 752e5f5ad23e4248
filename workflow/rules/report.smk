"""Reports, and the targets that name them."""


rule report:
    """A study's tables, figures and page."""
    input:
        planned_inputs,
    output:
        directory("data/{result}"),
    wildcard_constraints:
        result=made_by("report"),
    log:
        "logs/{result}.log",
    resources:
        mem_mb=megabytes(1000, 3),
        runtime=minutes(10),
    shell:
        LOGGED_STEP


for study in workspace.plans:

    rule:
        name:
            study
        localrule: True
        input:
            workspace.results([study]),
        shell:
            ALWAYS


rule demo:
    """The studies on generated data, which need no download."""
    localrule: True
    input:
        workspace.results(workspace.demos),
    shell:
        ALWAYS


rule prune:
    """Delete the results of settings and code that are no longer current."""
    localrule: True
    run:
        workspace.prune()
