"""Mapped layers in the terminal: all of them in a table, or one with everything that explains it."""

from collections.abc import Iterator

from rich.table import Table

from dse.report.terminal.text import as_bytes, as_joules, as_seconds, metrics_table, print_blocks, table
from dse.study.map.result import MappedLayer, MapResult


def print_map(result: MapResult) -> None:
    if len(result.layers) == 1:
        print_blocks(*_explanation(result, result.layers[0]), *_fronts(result), metrics_table(result.metrics))
        return
    rows = [
        (
            *(layer.name, layer.shape, str(layer.count), as_seconds(layer.time_s), as_joules(layer.energy_j)),
            f"{layer.utilisation:.1%}" if layer.macs else "-",
            *(layer.bottleneck, f"{_over_compulsory(layer):.2f}x", _verdict(layer)),
        )
        for layer in result.layers
    ]
    header = "layer", "shape", "count", "time", "energy", "utilisation", "bottleneck", "traffic", "mapping"
    proof = "; every mapping is optimal" if all(layer.optimal for layer in result.layers) else ""
    print_blocks(
        table(header, rows, left=2),
        f"Mapped for {result.objective} in {result.precision}{proof}. Time and energy cover all of a layer's count.\n"
        f"Traffic is that of {result.levels[0]['name']}, over what moving each word once would take. "
        "`--layer NAME` explains a layer.",
        *_fronts(result),
        metrics_table(result.metrics),
    )


def _verdict(layer: MappedLayer) -> str:
    return "optimal" if layer.optimal else "given" if layer.gap is None else f"gap {layer.gap:.1%}"


def _over_compulsory(layer: MappedLayer) -> float:
    return next(iter(layer.traffic_bytes.values())) / layer.compulsory_bytes


def _explanation(result: MapResult, layer: MappedLayer) -> Iterator[str | Table]:
    if layer.optimal:
        verdict = f"optimal for {result.objective}"
    elif layer.gap is None:
        verdict = "mapped as given"
    else:
        verdict = f"the best found for {result.objective}; the optimum is at most {layer.gap:.1%} lower"
    runs = f" The figures are for one of its {layer.count} runs." if layer.count > 1 else ""
    yield f"{layer.name}: {layer.shape} in {result.precision}, {verdict}.{runs}"
    yield layer.mapping_text
    if layer.accesses:
        yield _accesses(layer)
    yield _resources(result, layer)
    outermost, traffic_bytes = next(iter(layer.traffic_bytes.items()))
    lines = [
        f"One run takes {as_seconds(layer.time_s / layer.count)} and {as_joules(layer.energy_j / layer.count)} "
        f"at {layer.utilisation:.1%} utilisation; the bottleneck is {layer.bottleneck}.",
        f"{outermost} moves {as_bytes(traffic_bytes / layer.count)}, {_over_compulsory(layer):.2f} times the "
        f"compulsory {as_bytes(layer.compulsory_bytes / layer.count)}.",
    ]
    yield "\n".join(lines + [f"Mapspace: {layer.mapspace}."] * bool(layer.mapspace))


def _accesses(layer: MappedLayer) -> Table:
    rows = [
        (
            *(row["level"], row["tensor"], f"{row['instances']:,}", f"{row['tile_words']:,}"),
            "-" if row["occupancy"] is None else f"{row['occupancy']:.1%}",
            *(f"{row[key] // layer.count:,}" for key in ("reads", "fills", "updates")),
            as_joules(row["energy_j"] / layer.count),
        )
        for row in layer.accesses
    ]
    counts = (f"{key},\nwords" for key in ("reads", "fills", "updates"))
    return table(("level", "tensor", "instances", "tile,\nwords", "occupancy", *counts, "energy"), rows, left=2)


def _resources(result: MapResult, layer: MappedLayer) -> Table:
    columns = (layer.busy_s, as_seconds), (layer.traffic_bytes, as_bytes), (layer.energy_parts_j, as_joules)
    prices = {
        level["name"]: [
            f"{as_joules(level[f'{way}_j_per_byte'])}/B" + " (given)" * (way in level["given"])
            for way in ("read", "write", "update")
        ]
        for level in result.levels
    }
    rows = [
        (
            name,
            *(show(column[name] / layer.count) if column.get(name) else "-" for column, show in columns),
            *prices.get(name, ()),
        )
        for name in dict.fromkeys([*layer.traffic_bytes, *layer.busy_s, *layer.energy_parts_j])
        if any(column.get(name) for column, _ in columns)
    ]
    return table(("", "busy", "traffic", "energy", "to read", "to write", "to update"), rows)


def _fronts(result: MapResult) -> Iterator[str | Table]:
    rows = [
        (layer.name, as_seconds(point["time_s"]), as_joules(point["energy_j"]), point["bottleneck"])
        for layer in result.layers
        for point in layer.front
    ]
    if rows:
        yield "The mappings that none beats in both time and energy; `--json` has their loops:"
        yield table(("layer", "time", "energy", "bottleneck"), rows)
