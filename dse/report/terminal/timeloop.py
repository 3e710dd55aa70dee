"""The answer to a Timeloop input, for the terminal."""

from collections.abc import Mapping
from math import inf
from typing import Any

import yaml

from dse.report.terminal.text import as_joules, print_blocks, table

_COUNTS = ("tile", "instances", "reads", "fills", "updates")


def _mapping_yaml(answer: Mapping[str, Any]) -> str:
    """One line for each entry."""
    lines = (
        yaml.safe_dump(entry, default_flow_style=True, sort_keys=False, allow_unicode=True, width=inf)
        for entry in answer["mapping"]
    )
    return "mapping:\n" + "".join(f"  - {line}" for line in lines)


def print_timeloop(answer: Mapping[str, Any], with_mapping: bool) -> None:
    counts = [
        (level if index == 0 else "", tensor, *(f"{each[count]:,}" for count in _COUNTS))
        for level, tensors in answer["levels"].items()
        for index, (tensor, each) in enumerate(tensors.items())
    ]
    total_pj = answer["energy_pj"]
    costs = [
        (name, f"{cycles:,}" if cycles else "-", f"{pj:,.2f}", f"{pj / total_pj:.1%}" if total_pj else "-")
        for name, cycles in answer["busy_cycles"].items()
        if (pj := answer["energy_parts_pj"][name]) or cycles
    ]
    print_blocks(
        *[_mapping_yaml(answer).rstrip()] * with_mapping,
        table(("level", "tensor", *_COUNTS), counts, left=2),
        table(("", "busy cycles", "energy in pJ", "share"), costs),
        "\n".join(_summary(answer)),
    )


def _summary(answer: Mapping[str, Any]) -> list[str]:
    energy, macs = as_joules(answer["metrics"]["energy_j"]), answer["macs"]
    sizes = " ".join(f"{dim}={size}" for dim, size in answer["dimensions"].items())
    estimated = ", ".join(answer["estimated_components"])
    return [
        f"The problem is {sizes}.",
        f"{macs:,} MACs take {answer['cycles']:,} cycles and {energy} ({answer['energy_pj'] / macs:,.3f} pJ each) "
        f"at {answer['metrics']['utilisation']:.1%} utilisation; the bottleneck is {answer['bottleneck']}.",
        "Counts are words of one instance, by Timeloop's rules."
        + (f" Priced by dse's technology model: {estimated}." if estimated else ""),
        *(_verdict(answer) if "optimal" in answer else ()),
    ]


def _verdict(answer: Mapping[str, Any]) -> list[str]:
    scope = (
        f"for {answer['objective']} under dse's native rules, "
        "among those that obey the constraints and whose factors divide"
    )
    if answer["optimal"]:
        return [
            f"The mapping is optimal {scope}.",
            "The proof leaves out Timeloop's link transfers, further overlap and rounding to blocks, "
            "by which another mapping may score lower.",
        ]
    gap = "" if answer["gap"] is None else f"; by those rules none is more than {answer['gap']:.1%} better"
    return [f"The mapping is the best found {scope}{gap}.", f"It is not proven: {answer['why_unproven']}."]
