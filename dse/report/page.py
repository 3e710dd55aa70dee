"""A front as one HTML page that works offline. Its template, style and scripts are in `assets`."""

import json
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from dse.exploration.results.front import Front, subject
from dse.exploration.results.model_error import model_errors
from dse.report import front_table
from dse.report.axes import words
from dse.report.design_specs import DesignSpecs
from dse.report.page_data import page_data

_SCRIPTS = ("text", "model", "marks", "scatter", "parallel", "table", "detail", "main")
_KINDS_OF_INFEASIBLE = 5


def front_page(front: Front, specs: DesignSpecs | None = None) -> str:
    """The decision is plain HTML, so that a preview without scripts shows it."""
    errors, choices = model_errors(front), front_table.choices(front)
    designs = [choice.design for choice in choices]
    data = page_data(front, designs, specs or DesignSpecs(front))
    data["errors"] = [error.share for error in errors.values()]
    script = '"use strict";\n' + "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    header, groups = front_table.group_table(front) if front.groups else ([""], [])
    empty = [f"{front_table.group_label(front, each)}: {each.reason}" for each in front.groups if not each.points]
    template = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return template.from_string(_asset("page.html")).render(
        subject=subject(front),
        lead=front_table.verdict(front),
        summary=front_table.summary(front),
        choices=[
            {"title": ", ".join(titles), "id": design.id, "kind": "knee" if design is front.knee else ""}
            for titles, design in choices
        ],
        objective_rows=front_table.objective_rows(front, designs),
        knob_rows=front_table.knob_rows(front, designs),
        baseline_note=front_table.baseline_note(front),
        notes=front_table.bounds_notes(front),
        warnings=front.warnings,
        by=header[0],
        group_header=header,
        groups=groups,
        gap_note=front_table.GAP_NOTE,
        errors=[
            (words(metric), "" if share is None else f"{100 * share:g}", source)
            for metric, (share, _, source) in errors.items()
        ],
        knob_use=front_table.use_rows(front),
        space_notes=front_table.infeasible_notes(front, _KINDS_OF_INFEASIBLE) + empty,
        version=front.version,
        seed=front.seed,
        style=_asset("page.css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        # Without a `<`, no name can end the element that holds it.
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
    )


def _asset(name: str) -> str:
    return files("dse.report").joinpath("assets", name).read_text(encoding="utf-8")
