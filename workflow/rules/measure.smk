# The measurements lie in results/measured, which is no rule's output, so that Snakemake never removes them.
checkpoint measure:
    output:
        benchmarks=directory("results/benchmarks"),
        cases="results/cases.csv",
        networks="results/networks.csv",
    log:
        "results/logs/measure.log",
    threads: workflow.cores
    params:
        config=json.dumps({"measure": config["measure"]}),
    shell:
        "OMP_NUM_THREADS=1 {RANKCAST} measure <(printf %s {params.config:q}) -o results 2>&1 >{log:q} | tee -a {log:q} >&2"
