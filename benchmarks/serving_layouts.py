"""What choosing a layout for arrivals by its estimate loses, against simulating every layout.

    python benchmarks/serving_layouts.py

It takes about two minutes.
"""

import sys
from collections.abc import Iterator
from functools import reduce
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import dse
from dse.study.infer.arrivals import trials_of
from dse.study.infer.trials import quickest
from dse.study.spec import load_spec
from dse.workload.families.transformer import Transformer

SYSTEMS = (
    ("h100_cluster", 8, "llama3_8b", "vllm"),
    ("h100_cluster", 8, "mixtral_8x7b", "vllm"),
    ("h100_cluster", 16, "llama3_70b", "trtllm"),
    ("mi300x_cluster", 8, "llama3_70b", "sglang"),
)
LENGTHS = ((1024, 256), (6000, 50), (500, 800))
LOADS = (0.05, 0.4, 0.85)  # of the most that any layout serves to clients
COUNT = 400


def write_trace(path: Path, per_second: float, prompt: int, output: int) -> None:
    """Bursts, and lengths with long tails."""
    random = np.random.default_rng(0)
    arrival_s = random.gamma(0.1, 10 / per_second, COUNT).cumsum()
    lengths = (np.ceil(mean * random.lognormal(-0.5, 1, COUNT)) for mean in (prompt, output))
    header = "arrival_s,prompt_tokens,output_tokens"
    np.savetxt(path, np.transpose([arrival_s, *lengths]), "%.6f,%d,%d", header=header, comments="")


def cases(folder: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    for index, ((base, devices, workload, software), (prompt, output)) in enumerate(product(SYSTEMS, LENGTHS)):
        spec = {"base": base, "devices": devices, "workload": workload, "software": software}
        lengths = {"prompt_tokens": prompt, "output_tokens": output}
        most = dse.infer(spec | {"requests": lengths}).metrics
        for load in LOADS:
            rate = load * most["requests_per_s"]
            poisson = lengths | {"per_second": rate, "count": COUNT}
            yield "Poisson", spec | {"requests": poisson}
            yield "Poisson, with limits", spec | {"requests": poisson | {"max_ttft": "0.5 s", "max_tpot": "30 ms"}}
            write_trace(trace := folder / f"{index}_{load}.csv", rate, prompt, output)
            yield "bursty traces", spec | {"requests": {"trace": str(trace)}}


def measure(source: dict[str, Any]) -> tuple[float, float, int, int]:
    """The shortfall in latency, NaN if no layout serves; whether the choice has more faults; those simulated; all."""
    spec = load_spec(source)
    assert isinstance(spec.workload, Transformer)
    trials = trials_of(spec, spec.workload)
    chosen = quickest(trials)
    simulated = sum("served" in vars(trial) for trial in trials)
    best = reduce(lambda best, trial: trial if trial.beats(best) else best, trials, chosen)
    shortfall = np.nan if any(chosen.faults) else chosen.e2e_s / best.e2e_s - 1
    return shortfall, chosen.faults > best.faults, simulated, len(trials)


def main() -> None:
    found: dict[str, list[tuple[float, ...]]] = {}
    with TemporaryDirectory() as folder:
        for kind, source in cases(Path(folder)):
            found.setdefault(kind, []).append(measure(source))
    for kind, rows in found.items():
        shortfalls, is_worse, simulated, layouts = np.transpose(rows)
        serves = ~np.isnan(shortfalls)
        print(
            f"{kind}: {serves.sum()} of {len(rows)} cases are served, {(shortfalls == 0).sum()} by the quickest; "
            f"{np.nanmean(shortfalls):.2%} slower on average and {np.nanmax(shortfalls):.1%} at worst; "
            f"{simulated[serves].mean():.1f} of {layouts.mean():.1f} layouts simulated"
        )
        if not serves.all():
            print(f"  where the choice does not serve, {simulated[~serves].mean():.1f} were simulated")
        print(f"  {is_worse.sum():.0f} choices have more faults than the best")


if __name__ == "__main__":
    main()
