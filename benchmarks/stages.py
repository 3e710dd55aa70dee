"""Prints the table in docs/stages.md: what refining a plan gains over stages that are balanced by MACs."""

import dse

# The workload, its pipeline ranks and, to make it recompute, a smaller memory with a pinned micro-batch.
CASES = (
    ("resnet50", 4, None),
    ("resnet50", 4, ("6 GiB", 64)),
    ("mobilenet_v2", 4, None),
    ("mobilenet_v2", 8, None),
    ("mobilenet_v2", 4, ("5 GiB", 64)),
    ("llama3_8b", 4, None),
    ("llama3_8b", 8, None),
    ("llama3_8b", 4, ("40 GiB", 1)),
)

if __name__ == "__main__":
    print("| Workload | Memory | Stages by MACs | Refined | Recomputed | Gain |\n|---|---|---|---|---|---|")
    for workload, pp, tight in CASES:
        pins, memory = {"devices": 64, "plan.pp": pp, "plan.virtual_stages": 1}, "80 GiB"
        if tight:
            memory, micro_batch = tight
            pins |= {"chip.levels.hbm.size": memory, "plan.tp": 1, "plan.cp": 1, "plan.micro_batch": micro_batch}
        balanced = dse.train("h100_cluster", workload=workload, set=pins | {"plan.stages": "balanced"})
        refined = dse.train("h100_cluster", workload=workload, set=pins)
        before, after = (" ".join(map(str, each.plan.stages)) for each in (balanced, refined))
        blocks = refined.plan.recomputed
        recomputed = f"{len(blocks)} in place of {sum(refined.plan.stages) - 2}" if blocks else "none"
        gain = 1 - refined.metrics["step_time_s"] / balanced.metrics["step_time_s"]
        print(f"| `{workload}` | {memory} | {before} | {after} | {recomputed} | {gain:.1%} |")
