"""What a collective library makes of one kind of link: its fixed costs, and the share of the wire that it reaches."""

from typing import Annotated, Literal

from pydantic import Field

from dse.spec.fields import BytesPerSecond, Efficiency, Ratio, Seconds, Share
from dse.spec.model import SpecModel
from dse.spec.profile import Profile

ProtocolName = Literal["ll", "ll128", "simple"]
_Growth = Annotated[float, Field(ge=0, le=100)]


class Protocol(SpecModel):
    start_time: Seconds = Field(0, description="of a call")
    step_time: Seconds = Field(0, description="of each message, beyond the tier's latency")


class Simple(Protocol):
    efficiency: Efficiency = Field(1, description="of the link's bandwidth")


class Flagged(Protocol):
    """It sends flags among the data, which spares each step a fence."""

    relative_efficiency: Efficiency = Field(description="over the simple protocol's")


class InSwitch(SpecModel):
    start_time: Seconds = Field(0, description="of a call")
    efficiency: Efficiency = Field(1, description="of the link's bandwidth")


class Messages(SpecModel):
    """Sends straight to other ranks, as in an all-to-all."""

    start_time: Seconds = Field(0, description="of a call")
    peer_time: Seconds = Field(0, description="to post the message for one more rank")
    efficiency: Efficiency = Field(1, description="of the link's bandwidth")
    send_recv_efficiency: Efficiency = Field(1, description="of one message, which cannot use every channel")
    ramp_time: Seconds = Field(0, description="a transfer of time t loses sqrt(t x this) to filling its pipeline")
    own_copy_factor: _Growth = Field(0, description="a rank's own part's time, over a sent part's")
    incast: _Growth = Field(0, description="the share added to a transfer each time that its senders double")


class Links(Profile):
    name: str = Field("links", description="shown with results")
    simple: Simple = Field(Simple(), description="the protocol without flags")
    ll128: Flagged | None = Field(None, description="a flag in every 128 bytes")
    ll: Flagged | None = Field(None, description="a flag in every 8 bytes")
    in_switch: InSwitch | None = Field(None, description="where the switches can reduce")
    messages: Messages = Field(Messages(), description="sends straight to other ranks, as in an all-to-all")
    ramp_time: Seconds = Field(0, description="a transfer of time t loses sqrt(t x this) to filling its pipeline")
    reduce_bandwidth: BytesPerSecond | None = Field(None, description="at which received bytes are summed")
    own_copy_factor: _Growth = Field(0, description="a rank's own part's time, over a sent part's")
    tree_relative_efficiency: Efficiency = Field(1, description="over a ring's")
    tree_step_factor: Ratio = Field(1, description="a tree's step over a ring's")
    proxy_share: _Growth = Field(0, description="of a step here: the least that a ring's step on a tier below takes")
    interference: Share = Field(0, description="of the other tiers' transfers, that the busiest fails to hide")
    jitter: _Growth = Field(0, description="the share added to a ring's step each time that its peers double")
