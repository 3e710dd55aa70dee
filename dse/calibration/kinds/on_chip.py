"""A row's precision and software options, as far as its chip and its framework have them."""

from collections.abc import Iterable, Iterator

from dse.calibration.rows.clusters import Cluster
from dse.hardware.software import Software
from dse.spec.cells import shortened
from dse.spec.errors import SpecError
from dse.study.as_run import precisions_on_chip
from dse.study.spec import Spec
from dse.workload.precision import PrecisionName


def precision_on(spec: Spec, wanted: PrecisionName, trains: bool = False) -> PrecisionName:
    return precisions_on_chip(spec.silicon.chip, (wanted,), trains)[0][0]


def software_with(spec: Spec, options: Iterable[str]) -> Software:
    return spec.software.with_options(name for name in options if name in spec.software.options)


def stand_ins(
    spec: Spec, precision: PrecisionName, options: Iterable[str], trains: bool = False, cluster: Cluster | None = None
) -> Iterator[str]:
    """A warning for each thing that a row asks for and does not get."""
    chip, software = spec.sections.chip, spec.sections.software
    if chip is None:
        raise SpecError("--set: `chip`: these rows need a chip to run on; name one")
    yield from precisions_on_chip(chip, (precision,), trains)[1]
    yield from cluster.caveats(chip) if cluster else ()
    for option in options:
        if option not in software.options:
            yield f"`{software.name}` has no option `{shortened(option)}`; it is left out"
