rule validate:
    input:
        cases="results/cases.csv",
        machines=fitted_machines,
    output:
        "results/validation.csv",
    log:
        "results/logs/validate.log",
    params:
        code=code_version(*ENGINE, "validate"),
    shell:
        "{RANKCAST} validate {input.cases:q} -o {output:q} &>{log:q}"


rule sweep:
    input:
        scaling_machines,
    output:
        "results/scaling/{app}.csv",
    log:
        "results/logs/sweep-{app}.log",
    params:
        code=code_version(*ENGINE, "apps", "studies/sweep.py"),
        machines=lambda wildcards, input: [f"--machine={path}" for path in input],
        block=lambda wildcards: settings.scaling.apps[wildcards.app],
        iterations=settings.scaling.iterations,
        ranks=",".join(map(str, settings.scaling.ranks)),
    shell:
        "{RANKCAST} sweep --skeleton {wildcards.app:q} --block {params.block:q} --iterations {params.iterations}"
        " {params.machines:q} --vary ranks={params.ranks} -o {output:q} &>{log:q}"


rule replay_example:
    input:
        unpack(example_files),
    output:
        "results/timelines/{program}-predicted-for-{network}.parquet",
    log:
        "results/logs/replay-{program}-{network}.log",
    params:
        code=code_version(*ENGINE),
        window=example_window,
    shell:
        "{RANKCAST} replay {input.trace:q} --machine {input.machine:q} {params.window} -o {output:q} &>{log:q}"


rule cut_example:
    input:
        lambda wildcards: example_files(wildcards)["trace" if wildcards.purpose == "traced" else "runs"],
    output:
        "results/timelines/{program}-{purpose,traced|run}-on-{network}.parquet",
    log:
        "results/logs/cut-{program}-{purpose}-{network}.log",
    params:
        window=example_window,
    shell:
        "{RANKCAST} convert {input:q} {params.window} -o {output:q} &>{log:q}"
