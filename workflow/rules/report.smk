rule plot_fit:
    input:
        benchmarks_of,
        "results/machines/{network}.yaml",
    output:
        "results/figures/fit-{network}.png",
    log:
        "results/logs/plot-fit-{network}.log",
    params:
        code=code_version("report/style.py", "report/fit_figure.py", "fit"),
    shell:
        "{RANKCAST} plot fit {input:q} -o {output:q} &>{log:q}"


rule plot:
    input:
        lambda wildcards: {
            "accuracy": ["results/validation.csv"],
            "scaling": SCALING_TABLES,
            "timeline": example_timelines(wildcards),
        }[wildcards.figure],
    output:
        "results/figures/{figure,accuracy|scaling|timeline}.png",
    log:
        "results/logs/plot-{figure}.log",
    params:
        code=lambda wildcards: code_version("report/style.py", f"report/{wildcards.figure}_figure.py"),
    shell:
        "{RANKCAST} plot {wildcards.figure} {input:q} -o {output:q} &>{log:q}"


rule report:
    input:
        "results/validation.csv",
        "results/networks.csv",
        expand("results/figures/{figure}.png", figure=["accuracy", "scaling", "timeline"]),
        fit_figures,
        scaling=SCALING_TABLES,
    output:
        "results/report.html",
    log:
        "results/logs/report.log",
    params:
        code=code_version("report", "validate/summary.py"),
        scaling=lambda wildcards, input: [f"--scaling={path}" for path in input.scaling],
    shell:
        "{RANKCAST} report results {params.scaling:q} -o {output:q} &>{log:q}"
