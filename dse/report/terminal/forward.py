"""A forward pass in the terminal: its kernels, what each took in, and where the time and energy go."""

from dse.report.terminal.text import as_bytes, as_joules, as_seconds, metrics_table, print_blocks, shares_table, table
from dse.study.infer.forward import ForwardLayer, ForwardResult


def print_forward(result: ForwardResult) -> None:
    rows = [
        (
            *(layer.name, layer.shape, _fused(layer), str(layer.count)),
            *(as_seconds(layer.time_s), as_joules(layer.energy_j), f"{layer.utilisation:.1%}" if layer.macs else "-"),
            *(layer.bottleneck, "".join(role[0].upper() for role in layer.on_chip) or "-"),
        )
        for layer in result.layers
    ]
    header = "layer", "shape", "fused", "count", "time", "energy", "utilisation", "bottleneck", "on chip"
    outermost, traffic_bytes = next(iter(result.traffic_bytes.items()))
    staying = f", and {as_bytes(result.resident_weight_bytes)} of weights stay on chip"
    print_blocks(
        table(header, rows, left=3),
        f"A batch of {result.batch:,} in {result.precision}, mapped for {result.objective}. "
        "Time and energy cover all of a layer's count.\n"
        f"W, I and O are the weights, inputs and outputs that never meet {outermost}. "
        f"It moves {as_bytes(traffic_bytes)} in all{staying * bool(result.resident_weight_bytes)}.",
        shares_table(result, "time_s"),
        shares_table(result, "energy_j"),
        metrics_table(result.metrics),
    )


def _fused(layer: ForwardLayer) -> str:
    """Without what each name repeats of the kernel's own."""
    block = layer.name.rpartition(".")[0]
    return " ".join(name.removeprefix(f"{layer.name}_").removeprefix(f"{block}.") for name in layer.fused) or "-"
