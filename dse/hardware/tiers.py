"""A network as tiers, innermost first. Every device has links of its own on every tier."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from dse.hardware.topologies import Dragonfly, FatTree, FullyConnected, Grid, Wiring, balanced, near_cubic
from dse.spec.fields import AnyCase, BytesPerSecond, Count, Name, Ratio, Seconds, unless
from dse.spec.forms import WrittenAs
from dse.spec.model import FieldError, FieldMismatchError, SpecModel
from dse.spec.tree import fold

MAX_DEVICES = 2**24
MAX_TIERS = 16
MAX_DIMENSIONS = 24
SCALE_UP_LATENCY_S, SCALE_OUT_LATENCY_S = 0.5e-6, 2e-6  # the shipped link profiles are fitted with these
Devices = Annotated[Count, Field(le=MAX_DEVICES)]
Topology = Literal["switch", "fat_tree", "ring", "fully_connected", "mesh", "torus", "rail_optimised", "dragonfly"]

_EitherSpelling = BeforeValidator(lambda word: "rail_optimised" if fold(word) == fold("rail_optimised") else word)
_RouterCount = Annotated[Count, Field(le=256)] | None
_GRIDS = ("mesh", "torus")
_TREES = ("fat_tree", "rail_optimised")
_SCALE_OUT = (*_TREES, "dragonfly")
_SWITCHED = ("switch", *_SCALE_OUT)
_TAKEN_BY = {
    **dict.fromkeys(("shape", "dimensions"), _GRIDS),
    **dict.fromkeys(("radix", "reduces"), _SWITCHED),
    **dict.fromkeys(("oversubscription", "arity"), _TREES),
    **dict.fromkeys(("router_devices", "group_routers", "global_links", "global_latency"), ("dragonfly",)),
}


class TierSpec(SpecModel):
    name: Name = Field(description="in paths and results")
    topology: Annotated[Topology, AnyCase, _EitherSpelling, WrittenAs(Literal[Topology, "rail_optimized"])] = Field(
        "switch", description="how its members are wired"
    )
    size: Annotated[Devices | None, unless("auto")] = Field(
        None, description="how many of the tier below it joins; `auto` follows from `devices`"
    )
    bandwidth: BytesPerSecond = Field(description="of one device, one way, over all its links")
    latency: Seconds | None = Field(
        None, description="of one hop or switch, 0.5 us unless given; through NICs end to end, 2 us unless given"
    )
    shape: tuple[Devices, ...] = Field(
        (), max_length=MAX_DIMENSIONS, description="the sides of a mesh or torus, fastest first"
    )
    dimensions: Annotated[Count, Field(le=MAX_DIMENSIONS)] | None = Field(
        None, description="of a mesh or torus without a `shape`; 2 unless given"
    )
    radix: Annotated[Devices, Field(ge=4)] | None = Field(
        None, description="ports of one switch; `technology.links.switch_radix` unless given"
    )
    arity: Annotated[Devices, Field(ge=2)] | None = Field(
        None, description="links down from each switch; unless given, half the radix, and all of it at the top"
    )
    oversubscription: Annotated[Ratio, Field(ge=1)] | None = Field(
        None, description="a leaf's bandwidth down over its bandwidth up; 1 unless given"
    )
    router_devices: _RouterCount = Field(None, description="on each router of a dragonfly")
    group_routers: _RouterCount = Field(None, description="in each group of a dragonfly")
    global_links: _RouterCount = Field(None, description="from each router of a dragonfly to other groups")
    global_latency: Seconds | None = Field(
        None, description="what a link between groups adds to `latency`; 0 unless given"
    )
    reduces: bool | None = Field(None, description="whether its switches can reduce; as its links' profile says")

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        """A value that changes nothing suits any topology, so that a study can vary both."""
        if "size" not in self.model_fields_set and not self.shape:
            raise FieldError("size", problem="missing; add it" + (", or a `shape`" if self.topology in _GRIDS else ""))
        for key, takers in _TAKEN_BY.items():
            value = getattr(self, key)
            if self.topology not in takers and value and (key, value) != ("oversubscription", 1):
                choices = " or ".join(f"`{name}`" for name in takers)
                raise FieldMismatchError(key, problem=f"no effect on a `{self.topology}`; remove it, or use {choices}")
        if self.shape and self.size not in (None, prod(self.shape)):
            problem = f"the `shape` holds {prod(self.shape):,}, not {self.size:,}; remove this, or set `shape: null`"
            raise FieldMismatchError("size", problem=problem)
        if self.shape and self.dimensions not in (None, len(self.shape)):
            problem = f"the `shape` has {len(self.shape)}, not {self.dimensions}; remove this, or set `shape: null`"
            raise FieldMismatchError("dimensions", problem=problem)
        return self

    @property
    def fixed_size(self) -> int | None:
        """None where it follows from `devices`."""
        return prod(self.shape) if self.shape else self.size


class Tier(NamedTuple):
    """A tier whose size is known. One of its domains holds `size` x `below` devices."""

    name: str
    topology: Topology
    size: int
    below: int
    bytes_per_s: float
    latency_s: float
    radix: int  # ports of one switch
    shape: tuple[int, ...] = ()  # of a ring, mesh or torus; its product is `size`
    oversubscription: float = 1
    reduces: bool | None = None
    arity: int | None = None
    dragonfly: tuple[int | None, int | None, int | None] = (None, None, None)  # p, a and h, where they are given
    global_latency_s: float = 0

    @property
    def devices(self) -> int:
        return self.size * self.below

    @property
    def is_scale_out(self) -> bool:
        """Whether devices reach it through NICs."""
        return self.topology in _SCALE_OUT

    @property
    def wiring(self) -> Wiring:
        """Of one plane."""
        return _wiring(self)

    @property
    def planes(self) -> int:
        """Separate networks in one domain. Direct links and rails join only devices of equal rank in the tier below."""
        return self.devices // self.wiring.endpoints

    @property
    def link_bytes_per_s(self) -> float:
        """Of one link, one way. A device's bandwidth is split evenly over its links."""
        return self.bytes_per_s / max(1, self.wiring.degree)

    @property
    def bisection_bytes_per_s(self) -> float:
        """Between the halves of one domain, one way."""
        return self.planes * self.wiring.bisection * self.link_bytes_per_s

    @property
    def leaf_devices(self) -> int:
        """Traffic between this many neighbouring devices crosses no oversubscribed link."""
        wiring = self.wiring
        return self.planes * wiring.leaf_endpoints if isinstance(wiring, FatTree | Dragonfly) else self.devices

    @property
    def global_share(self) -> float:
        """The share of its bandwidth that a device gets when every one sends beyond its leaf or group."""
        wiring = self.wiring
        return wiring.global_share if isinstance(wiring, FatTree | Dragonfly) else 1

    @property
    def message_latency_s(self) -> float:
        """Of one message between neighbours: one hop on direct links, and end to end through switches.

        A scale-out tier's latency is stated end to end; a switch's is that of one crossing, and it may outgrow one.
        """
        wiring = self.wiring
        if isinstance(wiring, FatTree) and not self.is_scale_out:
            return self.latency_s * (2 * wiring.levels - 1)
        return self.latency_s + (self.global_latency_s if isinstance(wiring, Dragonfly) and wiring.groups > 1 else 0)


@lru_cache(maxsize=1024)
def _wiring(tier: Tier) -> Wiring:
    if tier.size == 1 or tier.topology == "fully_connected":
        return FullyConnected(tier.size)
    if tier.topology not in _SWITCHED:
        return Grid(tier.shape, wraps=tier.topology != "mesh")
    if tier.topology == "dragonfly":
        return balanced(tier.devices, *tier.dragonfly)
    endpoints = tier.size if tier.topology == "rail_optimised" else tier.devices
    return FatTree(endpoints, tier.arity or tier.radix // 2, tier.arity or tier.radix, tier.oversubscription)


def resolve_tiers(specs: Sequence[TierSpec], devices: int | None, radix: int) -> tuple[Tier, ...]:
    """Give the `auto` tier its size. Raises FieldError where the sizes and `devices` disagree, or switches run out."""
    automatic = [index for index, spec in enumerate(specs) if spec.fixed_size is None]
    fixed = prod(spec.fixed_size or 1 for spec in specs)
    if len(automatic) > 1:
        raise FieldError("network", automatic[1], "size", problem="only one tier can be `auto`; give this one a size")
    if automatic and devices is None:
        raise FieldError("network", automatic[0], "size", problem="`auto` needs the total; add `devices:`")
    if fixed > MAX_DEVICES:
        raise FieldError("network", problem=f"{fixed:,} devices are more than the limit of {MAX_DEVICES:,}")
    if devices and not specs and devices > 1:
        raise FieldError("devices", problem=f"{devices} devices need a `network:` to join them")
    if devices and (devices % fixed or (devices != fixed and not automatic)):
        sizes = " x ".join(f"{spec.name} {spec.fixed_size or 'auto'}" for spec in specs)
        paths = [f"`network.{spec.name}.{'shape' if spec.shape else 'size'}`" for spec in specs if spec.fixed_size]
        mend = f"change it, or {' or '.join(paths)}" + ("" if automatic else ", or make one `auto`")
        mend += ", without its `shape`" * (not automatic and any(spec.shape for spec in specs))
        raise FieldError("devices", problem=f"the tiers ({sizes}) cannot make {devices}; {mend}")
    tiers, below = [], 1
    for index, spec in enumerate(specs):
        tier = _resolved(spec, spec.fixed_size or (devices or fixed) // fixed, below, radix)
        _check_switches(tier, spec, index)
        tiers.append(tier)
        below = tier.devices
    return tuple(tiers)


def _resolved(spec: TierSpec, size: int, below: int, radix: int) -> Tier:
    usual_latency_s = SCALE_OUT_LATENCY_S if spec.topology in _SCALE_OUT else SCALE_UP_LATENCY_S
    if spec.topology in _GRIDS:
        shape = spec.shape or near_cubic(size, spec.dimensions or 2)
    else:
        shape = (size,) if spec.topology == "ring" else ()
    return Tier(
        name=spec.name,
        topology=spec.topology,
        size=size,
        below=below,
        bytes_per_s=spec.bandwidth,
        latency_s=usual_latency_s if spec.latency is None else spec.latency,
        radix=spec.radix or radix,
        shape=shape,
        oversubscription=spec.oversubscription or 1,
        reduces=spec.reduces,
        arity=spec.arity,
        dragonfly=(spec.router_devices, spec.group_routers, spec.global_links),
        global_latency_s=spec.global_latency or 0,
    )


def _check_switches(tier: Tier, spec: TierSpec, index: int) -> None:
    wiring = tier.wiring
    if not isinstance(wiring, FatTree | Dragonfly):
        return
    shaping = ("arity", "global_links", "group_routers", "router_devices")
    key = next((key for key in shaping if getattr(spec, key)), None)
    if isinstance(wiring, Dragonfly) and key and wiring.most_endpoints < tier.devices:
        problem = f"this dragonfly holds at most {wiring.most_endpoints:,} devices, not {tier.devices:,}; raise `{key}`"
        raise FieldError("network", index, key, problem=problem)
    if wiring.ports_needed > tier.radix:
        mend = f"give `radix: {wiring.ports_needed}`" + (f", or lower `{key}`" if key else "")
        problem = f"its switches need {wiring.ports_needed} ports and have {tier.radix}; {mend}"
        raise FieldError("network", index, "radix" if spec.radix else key or "topology", problem=problem)
