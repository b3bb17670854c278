"""The figures that sum a validation up."""

import pandas as pd


def scored_cases(results: pd.DataFrame) -> pd.DataFrame:
    return results[results.other_network] if results.other_network.any() else results


def noise_floor(results: pd.DataFrame) -> float | None:
    """The median difference between two measurements of the same case, where there are any."""
    differences = results.repeat_error.dropna().abs()
    return float(differences.median()) if len(differences) else None


def summarise(results: pd.DataFrame) -> pd.DataFrame:
    """One row a model, over the cases on another network than the traced one; over all if there are none."""
    results = scored_cases(results)
    has_interval = results.low_s.notna()
    scored = results.assign(
        error=results.error.abs(),
        mpi_error=results.mpi_error.abs(),
        covered=results.measured_s.between(results.low_s, results.high_s).astype(float).where(has_interval),
        half_width=results.high_s / results.predicted_s - 1,
    )
    return scored.groupby("model", sort=False, as_index=False).agg(
        cases=("error", "size"),
        median_error=("error", "median"),
        worst_error=("error", "max"),
        median_mpi_error=("mpi_error", "median"),
        worst_mpi_error=("mpi_error", "max"),
        run_spread=("run_spread", "median"),
        means_covered=("covered", "mean"),
        runs_covered=("runs_covered", "mean"),
        interval_half_width=("half_width", "median"),
    )
