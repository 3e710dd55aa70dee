"""Tensors that stay on chip: hand-worked networks, brute force on tiny ones, and the laws on real ones."""

from dataclasses import replace
from itertools import combinations, pairwise
from math import inf
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dse.hardware.machine import Machine, Memory
from dse.hardware.running import running
from dse.inference import residency
from dse.inference.lifetimes import live_tensors, tensors_of
from dse.inference.residency import MOST_SKIPS, PlacedLayer, weight_sets
from dse.inference.resident_path import Stage, best_path
from dse.inference.resident_ways import case_of, nests_of, ways_of, weight_bytes
from dse.mapper import map_ops
from dse.mapper.cost import OBJECTIVES, in_sequence, objective_value
from dse.mapper.legality import check_nest
from dse.study.as_run import precisions_on_chip
from dse.study.spec import load_spec
from dse.workload.attention import Attention
from dse.workload.einsum import ROLES, Einsum, activation_product, convolution, linear
from dse.workload.vector import VectorOp, elementwise
from tests.mapper.gpus import h100
from tests.sampling import tries

MIB, GPU = 2**20, h100()
quickly = tries(40)


def resident_costs(layers, machine, objective, keep=True):
    ops = [layer.op for layer in layers]
    alone = dict(zip(ops, map_ops(ops, machine, objective), strict=True))
    return residency.resident_costs(layers, machine, objective, alone, keep=keep)


def chip(size, keeps=ROLES, **changes):
    """One MAC a second, a DRAM of a byte in 4 s at 100 J, and a buffer at 1 J a byte. A word is a byte."""
    levels = Memory("dram", 100, 100, bytes_per_s=0.25), Memory("buffer", 1, 1, size, keeps=keeps)
    return replace(Machine(levels, 1, 0, (1, 1, 1), vector_word_bytes=1), **changes)


def resized(machine, size, level=1):
    levels = list(machine.levels)
    levels[level] = replace(levels[level], capacity_bytes=size)
    return replace(machine, levels=tuple(levels))


def preset(name):
    spec = load_spec(name, "resnet50")
    (precision,), _ = precisions_on_chip(spec.silicon.chip, (spec.workload.precision,))
    return running(spec.silicon, spec.software, precision)


def product(name, op, *reads):
    return PlacedLayer(name, op, reads, op.words("outputs"), True)


def chain(*widths, n=1):
    names = ["data", *(f"fc{index}" for index in range(1, len(widths)))]
    sides = zip(pairwise(names), pairwise(widths), strict=True)
    return [product(name, linear(n=n, c=c, k=k), source) for (source, name), (c, k) in sides]


def bottleneck(side=14, wide=64, thin=16):
    """A stem and a residual block, whose sum is fused, then a pooling."""

    def conv(c, k, taps=1):
        return convolution(k=k, c=c, p=side, q=side, r=taps, s=taps)

    words = wide * side * side
    return [
        product("stem", conv(thin, wide), "data"),
        product("narrow", conv(wide, thin), "stem"),
        product("spatial", conv(thin, thin, 3), "narrow"),
        product("widen", conv(thin, wide), "spatial", "stem"),
        PlacedLayer("pool", VectorOp("pool", words, words, wide), ("widen",), wide),
    ]


def total(result):
    return in_sequence([layer.cost for layer in result.layers])


def dram_bytes(result):
    return [next(iter(layer.cost.traffic_bytes.values())) for layer in result.layers]


def test_two_layers_by_hand():
    """2 -> 4 -> 3 features, with 8 and 12 weights."""
    layers = chain(2, 4, 3)
    alone = resident_costs(layers, chip(100), "energy", keep=False)
    assert dram_bytes(alone) == [2 + 8 + 4, 4 + 12 + 3]

    result = resident_costs(layers, chip(100), "energy")
    assert [layer.on_chip for layer in result.layers] == [("weights", "outputs"), ("weights", "inputs")]
    assert dram_bytes(result) == [2, 3]
    # Each MAC reads two operands and updates a sum, which it reads unless it is the first. Only the data is filled.
    first, second = (layer.cost for layer in result.layers)
    assert first.energies_j == {"compute": 0, "dram": 200, "buffer": 4 * 8 - 4 + 2, "static": 0}
    assert second.energies_j == {"compute": 0, "dram": 300, "buffer": 4 * 12 - 3, "static": 0}
    assert (first.time_s, second.time_s) == (8, 12)
    assert result.resident_weight_bytes == 20


@pytest.mark.parametrize(
    ("size", "moved"),
    [
        (6, 2 + 8 + 12 + 3),  # the 4 activations, a weight, and a word of the data or of the result
        (4 + 8 + 2, 2 + 12 + 3),  # and the first layer's weights
        (4 + 12 + 2, 2 + 8 + 3),  # or the second's
        (4 + 20 + 1, 2 + 3),  # or both, and no weight passes
    ],
)
def test_each_size_keeps_what_fits_by_hand(size, moved):
    assert sum(dram_bytes(resident_costs(chain(2, 4, 3), chip(size), "energy"))) == moved


def test_a_skip_stays_live_across_its_block_and_is_read_again():
    layers = chain(2, 4, 3, 4)
    layers[2] = layers[2]._replace(reads=("fc2", "fc1"))
    machine = chip(100, keeps=("inputs", "outputs"))
    alone = resident_costs(layers, machine, "energy", keep=False)
    assert dram_bytes(alone) == [2 + 8 + 4, 4 + 12 + 3, 3 + 12 + 4 + 4]
    assert alone.layers[2].cost.time_s == 4 * 23

    result = resident_costs(layers, machine, "energy")
    assert [layer.on_chip for layer in result.layers] == [("outputs",), ("inputs", "outputs"), ("inputs",)]
    assert dram_bytes(result) == [2 + 8, 12, 12 + 4]
    assert result.resident_weight_bytes == 0


def test_a_vector_operation_moves_only_what_is_off_chip():
    layers = [
        PlacedLayer("relu", elementwise("relu", 10), ("data",), 10),
        PlacedLayer("sum", elementwise("add", 10), ("relu", "data"), 10),
    ]
    result = resident_costs(layers, chip(10), "latency")
    assert [layer.cost.time_s for layer in result.layers] == [4 * 10, 4 * 20]
    assert [layer.cost.traffic_bytes["buffer"] for layer in result.layers] == [30, 50]
    assert dram_bytes(resident_costs(layers, chip(9), "latency")) == [20, 30]


def test_wide_sums_take_their_room_while_they_are_made():
    layers, machine = chain(2, 4, 3), chip(0, keeps=("inputs", "outputs"), word_bytes=(1, 1, 4))
    assert resident_costs(layers, resized(machine, 4 * 4 + 1), "energy").layers[0].on_chip == ("outputs",)
    assert resident_costs(layers, resized(machine, 4 * 4), "energy").layers[0].on_chip == ()


def test_a_layer_that_waited_for_dram_is_searched_again():
    """Alone, it spares the energy of spreading its sums, as one MAC keeps up with the DRAM."""
    dram, buffer = chip(1000).levels
    registers = Memory("registers", 0.1, 0.1, 1, keeps=("outputs",))
    machine = chip(0, levels=(dram, replace(buffer, fanout=(7, 1), unshared=ROLES), registers))
    layers = chain(7, 7, 1)
    assert total(resident_costs(layers, machine, "latency", keep=False)).busy_s["compute"] > 8
    assert total(resident_costs(layers, machine, "latency")).busy_s["compute"] < 49
    assert total(resident_costs(layers, machine, "latency")).time_s == 4 * (7 + 1)


def test_activations_feed_weights_only_where_the_level_keeps_weights():
    op = activation_product(g=1, p=2, k=2, c=2)
    layers = [*chain(2, 2, 2, n=2), PlacedLayer("scores", op, ("fc2", "fc1"), 4)]
    assert resident_costs(layers, chip(100), "energy").layers[2].on_chip == ("weights", "inputs")
    assert resident_costs(layers, chip(100, ("inputs", "outputs")), "energy").layers[2].on_chip == ("inputs",)


def test_many_skips_at_once_all_stay_where_they_fit():
    layers = chain(*[2] * (4 * MOST_SKIPS))
    words = 2 * len(layers)
    layers.append(
        PlacedLayer("join", VectorOp("move", words, words, words), tuple(each.name for each in layers), words)
    )
    assert sum(dram_bytes(resident_costs(layers, chip(1000), "energy"))) == 2 + words


def tiny_case(seed):
    rng, layers, widths, n = Random(seed), [], {"data": 2}, Random(seed).choice([1, 2, 3])
    for index in range(rng.randint(2, 4)):
        name, source = f"layer{index}", list(widths)[-1]
        if rng.random() < 0.25:
            width = widths[source]
            layers.append(PlacedLayer(name, elementwise("relu", n * width), (source,), n * width))
        else:
            width = rng.choice([2, 4, 4, 6])
            skips = [other for other in widths if widths[other] == width and rng.random() < 0.6]
            layers.append(product(name, linear(n=n, c=widths[source], k=width), source, *skips[:1]))
        widths[name] = width
    dram = Memory("dram", 100, rng.choice([50, 200]), bytes_per_s=rng.choice([0.25, 1, 4]))
    keeps, copies = rng.choice([ROLES, ROLES, ("inputs", "outputs")]), rng.choice([1, 2])
    buffer = Memory("buffer", 5, 6, rng.choice([6, 10, 16, 24, 40, 64]), keeps=keeps, fanout=(2, 1), buffering=copies)
    registers = Memory("registers", 1, 1, 3, keeps=("inputs", "outputs"))
    return layers, chip(0, levels=(dram, buffer, registers), static_w=rng.choice([0, 30])), rng.choice(OBJECTIVES)


def brute_force(layers, machine, objective):
    """Every set of activations, every offered set of weights, and every way of each layer that fits beside them."""
    ops, tensors, size = [layer.op for layer in layers], tensors_of(layers), machine.levels[1].capacity_bytes
    alone = dict(zip(ops, map_ops(ops, machine, objective), strict=True))
    nests = nests_of(alone, ops, machine, objective, "lattice", True, None)
    sizes = np.array(
        [weight_bytes(each.op, nests[each.op], machine) if each.has_parameters else 0.0 for each in layers]
    )
    sets = weight_sets(layers, sizes * ("weights" in machine.levels[1].keeps)).T
    inner, best = [layer.name for layer in layers[:-1]], inf
    for kept in (names for count in range(len(layers)) for names in combinations(inner, count)):
        for pinned in sets:
            sums = {(0, 0)}
            for index, layer in enumerate(layers):
                needed = {name for later in layers[index:] for name in later.reads}
                live = [each for each in layers[: index + 1] if each.name in kept and each.name in needed]
                free = size - sizes @ pinned - sum(each.output_words for each in live)
                case = case_of(layer, kept, tensors).pinned if pinned[index] else case_of(layer, kept, tensors)
                ways = ways_of([case], alone, nests, machine, objective)[case]
                costs = [way.cost for way in ways if way.tile_bytes[0] <= free]
                sums = {(joules + cost.energy_j, time + cost.time_s) for joules, time in sums for cost in costs}
            best = min([best, *(objective_value(objective, *each) for each in sums)])
    return best


@quickly
@given(st.integers(0, 10**6))
def test_the_choice_equals_brute_force(seed):
    layers, machine, objective = tiny_case(seed)
    found = total(resident_costs(layers, machine, objective)).value(objective)
    assert found == pytest.approx(brute_force(layers, machine, objective), rel=1e-7)


@quickly
@given(st.integers(0, 10**6))
def test_the_least_product_is_found_among_sharp_trade_offs(seed):
    rng = np.random.default_rng(seed)
    times_s = rng.uniform(1, 10, 20)
    energies_j = rng.uniform(5, 10, 20) / times_s
    stages = [Stage(np.array([0]), 1, ways[None, None]) for ways in np.arange(20).reshape(5, 4)]
    every = np.array(np.meshgrid(*np.arange(20).reshape(5, 4))).reshape(5, -1)
    path = best_path(stages, times_s, energies_j, "edp")
    assert path.time_s * path.energy_j == pytest.approx((times_s[every].sum(0) * energies_j[every].sum(0)).min())


def check_laws(layers, machine, objective):
    result, alone = (resident_costs(layers, machine, objective, keep=keep) for keep in (True, False))
    assert total(result).value(objective) <= total(alone).value(objective) * (1 + 1e-8)
    words, word, buffer = (
        {each.name: each.output_words for each in layers},
        machine.vector_word_bytes,
        machine.levels[1],
    )
    staying = {layer.name for layer, each in zip(layers, result.layers, strict=True) if "outputs" in each.on_chip}
    lives = live_tensors(tensors_of(layers), len(layers))
    for layer, (cost, on_chip), moved, live in zip(layers, result.layers, dram_bytes(result), lives, strict=True):
        op, held = layer.op, staying.intersection(live)
        assert cost.energies_j["static"] == pytest.approx(machine.static_w * cost.time_s)
        taken = word * sum(words[name] for name in held) + result.resident_weight_bytes * ("weights" in buffer.keeps)
        if isinstance(op, Einsum):
            off_chip = [role for role in ROLES if role not in on_chip]
            skips = sum(layer.output_words * word for name in layer.epilogue if name not in held)
            assert moved >= (sum(op.words(role) * machine.bytes_of(role) for role in off_chip) + skips) * (1 - 1e-9)
            if not machine.generation:
                check_nest(op, machine, cost.mapping)
                assert cost.time_s == pytest.approx(machine.start_s + max((cost.busy_s | {"overhead": 0}).values()))
                tiled = [role for role in off_chip if role in cost.mapping.levels[1].keeps]
                tiles = (op.tile_words(role, cost.mapping.extents(1)) * machine.bytes_of(role) for role in tiled)
                taken += buffer.buffering * sum(tiles)
        assert taken <= buffer.capacity_bytes
    return total(result).value(objective)


@quickly
@given(st.integers(0, 10**6))
def test_laws_hold_on_tiny_networks(seed):
    check_laws(*tiny_case(seed))


@pytest.mark.parametrize("name", ["eyeriss", "simba", "tpu_v1", "tpu_v4i", "i9_10940x", "rtx_4090"])
def test_more_room_is_never_worse_on_the_presets(name):
    machine = preset(name)
    values = [check_laws(bottleneck(), resized(machine, kib * 1024), "edp") for kib in (12, 32, 96, 1024)]
    assert all(roomy <= tight * (1 + 1e-8) for tight, roomy in pairwise(values))
    assert values[-1] < values[0]


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("name", ["tpu_v4i", "i9_10940x", "rtx_4090", "b200"])
def test_a_huge_buffer_leaves_the_input_and_the_output(name, objective):
    machine = preset(name)
    moved = dram_bytes(resident_costs(bottleneck(), machine, objective))
    assert moved == pytest.approx([16 * 14 * 14 * machine.bytes_of("inputs"), 0, 0, 0, 64 * machine.vector_word_bytes])


@pytest.mark.parametrize("name", ["eyeriss", "rtx_4090"])
def test_without_keeping_each_layer_costs_what_the_mapper_says(name):
    machine, layers = preset(name), bottleneck()[:3]
    costs = [layer.cost for layer in resident_costs(layers, machine, "edp", keep=False).layers]
    assert costs == map_ops([layer.op for layer in layers], machine, "edp")


def test_weights_stay_spread_over_simbas_elements_but_not_in_its_buffer():
    machine = preset("simba")
    assert resident_costs(bottleneck(), machine, "energy").resident_weight_bytes == 3 * 16 * 64 + 9 * 16 * 16
    large = chain(1024, 1024, 1024)  # each has twice the 128 x 4 KiB
    assert resident_costs(large, resized(machine, 64 * MIB), "energy").resident_weight_bytes == 0


def test_a_buffer_of_inputs_takes_finished_outputs():
    result = resident_costs(bottleneck(), preset("tpu_v1"), "energy")
    assert result.layers[1].on_chip == ("inputs", "outputs")
    assert dram_bytes(result)[1] == 64 * 16


def test_what_passes_through_a_cache_evicts():
    layers, machine = chain(1024, 1024, 8192, 8192), h100()  # 2, 16 and 128 MiB of weights
    assert resident_costs(layers[:2], machine, "energy").resident_weight_bytes == 18 * MIB
    result = resident_costs(layers, machine, "energy")
    assert [layer.on_chip for layer in result.layers] == [("outputs",), ("inputs",), ()]


@pytest.mark.parametrize("precision", ["bf16", "fp8"])
def test_every_kind_of_kernel_finds_its_operands_in_l2(precision):
    attention, depthwise = Attention(4, 4, 64, 64, 64), convolution(g=256, k=1, c=1, p=8, q=8, r=3, s=3)
    layers = [
        PlacedLayer("norm", elementwise("layernorm", 64 * 256, 256), ("data",), 64 * 256),
        product("qkv", linear(n=64, c=256, k=768), "norm"),
        PlacedLayer("attention", attention, ("qkv",), attention.writes),
        product("depthwise", depthwise, "attention"),
        PlacedLayer("relu", elementwise("relu", 64 * 256), ("depthwise",), 64 * 256),
    ]
    machine = h100(precision=precision)
    result, alone = (resident_costs(layers, machine, "edp", keep=keep) for keep in (True, False))
    assert dram_bytes(result)[1:-1] == [0, 0, 0]
    assert all(ours.cost.time_s <= its.cost.time_s for ours, its in zip(result.layers, alone.layers, strict=True))


@pytest.mark.parametrize("seed", [87, 108, 141, 255])
def test_an_inner_levels_loops_give_way_to_what_stays(seed):
    """With more room these layers' best nests loop in the registers, which sets the least tile of the buffer."""
    layers, machine, objective = tiny_case(seed)
    tight, roomy = (check_laws(layers, resized(machine, size), objective) for size in (12, 16))
    assert roomy <= tight


@quickly
@given(st.integers(1, 2000), st.integers(1, 500), st.sampled_from(OBJECTIVES))
def test_a_larger_cache_is_never_worse(kib, more_kib, objective):
    sizes = (1024 * kib, 1024 * (kib + more_kib))
    tight, roomy = (check_laws(bottleneck(56), resized(GPU, size), objective) for size in sizes)
    assert roomy <= tight * (1 + 1e-8)
