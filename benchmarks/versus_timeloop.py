"""The search on Timeloop's inputs, against known optima and recorded runs of `timeloop-mapper`.

python benchmarks/versus_timeloop.py proven_optima.jsonl.gz search_baselines.jsonl
"""

import sys
import time
from pathlib import Path
from statistics import geometric_mean, median

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from dse.interop.timeloop import search
from tests.interop.inputs import read_cases


def solved(case):
    start_s = time.process_time()
    found = search(case["input"])
    ratio = found["cycles"] * found["energy_pj"] / case["best"]["edp"]
    return case | {"our_s": time.process_time() - start_s, "ratio": ratio, "optimal": found["optimal"]}


def main(optima_path, baselines_path):
    optima = read_cases(Path(optima_path))
    solved(optima[0])  # loads the compiled search
    optima = list(map(solved, optima))
    reached = sum(case["optimal"] and case["ratio"] <= 1.001 for case in optima)
    print(f"{reached} of {len(optima)} known optima reached and proven")
    for tag in ("fixed-bypass", "free-bypass"):
        print(f"{tag}: median {1e3 * median(case['our_s'] for case in optima if tag in case['tags']):.0f} CPU ms")
    raced = list(map(solved, read_cases(Path(baselines_path))))
    edp, speed = (
        geometric_mean(each) for each in zip(*((c["ratio"], c["cpu_s"] / c["our_s"]) for c in raced), strict=True)
    )
    print(f"{len(raced)} searches: EDP {edp:.2f} times timeloop-mapper's, in 1/{speed:.0f} of its time")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
