"""Writes expected.json: what SciPy and statsmodels make of some samples.

Run it with numpy, scipy and statsmodels installed.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats
from statsmodels.stats.multitest import multipletests

rng = np.random.default_rng(1)


def ranks(sizes: tuple[int, int], levels: int, shift: int) -> dict[str, Any]:
    a, b = (rng.integers(0, levels, size) for size in sizes)
    b = b + shift
    if sum(sizes) > 200:
        method = "asymptotic"
    elif len({*a, *b}) == sum(sizes):
        method = "exact"
    else:
        method = stats.PermutationMethod(n_resamples=np.inf)
    test = stats.mannwhitneyu(a, b, method=method)
    return {"a": a, "b": b, "p": test.pvalue, "a12": test.statistic / np.prod(sizes)}


def survival(size: int) -> dict[str, Any]:
    times, came = rng.integers(1, 12, size), rng.random(size) < 0.7
    curve = stats.ecdf(stats.CensoredData.right_censored(times, ~came)).sf
    at = np.unique(times[came])
    return {"times": times, "came": came, "steps": np.c_[at, curve.evaluate(at)]}


def holm(size: int) -> dict[str, Any]:
    p = rng.random(size) ** 3
    return {"p": p, "adjusted": multipletests(p, method="holm")[1]}


def paired(size: int) -> dict[str, Any]:
    tries = rng.integers(1, 9, (2, size))
    hits = rng.binomial(tries, [[0.3], [0.5]])

    def change(a: Any, b: Any) -> Any:
        return hits.flat[b].sum() / tries.flat[b].sum() - hits.flat[a].sum() / tries.flat[a].sum()

    places = np.arange(2 * size).reshape(2, size)
    test = stats.permutation_test(
        places, change, permutation_type="samples", n_resamples=np.inf, vectorized=False
    )
    clusters = np.stack([hits.T, tries.T], axis=2)
    return {"clusters": clusters, "change": test.statistic, "p": test.pvalue}


def medians(size: int) -> dict[str, Any]:
    a, b = rng.normal(size=(2, size)).round(3)
    options = {"method": "percentile", "n_resamples": 100_000, "rng": rng}

    def change(a: Any, b: Any, axis: int) -> Any:
        return np.median(b, axis) - np.median(a, axis)

    one = stats.bootstrap([a], np.median, **options).confidence_interval
    two = stats.bootstrap([a, b], change, **options).confidence_interval
    return {"a": a, "b": b, "interval": list(one), "change": list(two)}


def signed_ranks(size: int, levels: int, shift: int) -> dict[str, Any]:
    a, b = rng.integers(0, levels, size) + rng.integers(0, levels, (2, size))
    b = b + shift
    differences = (a - b)[a != b]
    if len(differences) > 200:
        method = "asymptotic"
    elif len({*abs(differences)}) == len(differences):
        method = "exact"
    else:
        method = stats.PermutationMethod(n_resamples=np.inf)
    p, above, below = (
        stats.wilcoxon(differences, alternative=side, correction=True, method=method).pvalue
        for side in ("two-sided", "greater", "less")
    )
    return {"a": a, "b": b, "p": p, "is_higher": above < below}


def paired_medians(size: int) -> dict[str, Any]:
    a, b = (3 * rng.normal(size=size) + rng.normal(size=(2, size))).round(3)

    def change(a: Any, b: Any, axis: int) -> Any:
        return np.median(b, axis) - np.median(a, axis)

    options = {"method": "percentile", "n_resamples": 100_000, "rng": rng}
    interval = stats.bootstrap([a, b], change, paired=True, **options).confidence_interval
    return {"a": a, "b": b, "value": change(a, b, 0), "change": list(interval)}


shapes = [((3, 3), 10**6, 10**6), ((5, 5), 3, 1), ((4, 9), 4, 1), ((8, 7), 2, 0), ((9, 9), 6, 2)]
shapes += [((10, 10), 10**6, 300_000), ((40, 35), 10**6, 100_000), ((120, 130), 9, 1)]
pairs = [(6, 10**6, -(10**6)), (8, 3, 1), (10, 5, -1), (14, 4, 0), (40, 10**6, 10**5), (300, 9, 1)]
expected = {
    "ranks": [ranks(*shape) for shape in shapes],
    "survival": [survival(size) for size in (5, 10, 30)],
    "holm": [holm(size) for size in (1, 4, 9)],
    "paired": [paired(size) for size in (4, 9, 13, 16)],
    "medians": [medians(size) for size in (5, 10, 41)],
    "signed_ranks": [signed_ranks(*shape) for shape in pairs],
    "paired_medians": [paired_medians(size) for size in (6, 10, 41)],
}
text = json.dumps(expected, default=lambda value: value.tolist(), separators=(",", ":"))
Path(__file__).with_name("expected.json").write_text(text + "\n")
