"""Every public name, one to a line. `python -m tests.released.surface` adds the new ones to surface.txt."""

import inspect
import json
from dataclasses import fields, is_dataclass
from pathlib import Path

import typer

import dse
from dse.calibration.kinds import KINDS
from dse.cli import app
from dse.exploration.results.front import evaluated_rows
from dse.report.origins import spec_json
from dse.report.schema.walk import spec_schema
from dse.spec.catalogue import shipped
from dse.study.spec import load_spec
from dse.study.tasks import TASKS
from tests.interop.inputs import CASES

PINNED = Path(__file__).with_name("surface.txt")
GEMM = {"gpu": "h100_sxm", "op": "gemm", "n": 512, "k": 512}
SPECS_OWN = ("h100_sxm", "h200", "node", "fabric", "hbm", "l2", "smem", "registers", "bert_base", "gemms")
NAMED_BY_SPECS = (".spec", ".design", ".mapping", ".plan", ".plans", ".at_bound", ".values", ".gaps", ".workloads")
STORED = PINNED.with_name("format_1")
NODE = {"base": "h100_cluster", "devices": 8, "workload": "gpt3_125m"}


def commands():
    yield from (f"command {option.opts[0]}" for option in typer.main.get_command(app).params)
    for name, command in typer.main.get_command(app).commands.items():
        yield f"command {name}"
        for place, parameter in enumerate(command.params):
            is_flag = parameter.opts[0].startswith("-")
            yield f"command {name} {parameter.opts[0] if is_flag else f'{parameter.metavar} at {place}'}"


def arguments(name, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        position = "" if each.kind is each.KEYWORD_ONLY else f" at {place}"
        yield f"python {name}({each.name}{'' if each.default is each.empty else f'={each.default!r}'}){position}"


def library():
    for module in (dse, dse.results, dse.interop, dse.interop.astra, dse.interop.timeloop):
        for short in module.__all__:
            name, value = f"{module.__name__}.{short}", getattr(module, short)
            yield f"python {name}"
            if inspect.isfunction(value) or value is dse.Study:
                yield from arguments(name, value)
            if inspect.isclass(value) and not issubclass(value, BaseException):
                members = {*dir(value), *(field.name for field in (fields(value) if is_dataclass(value) else ()))}
                yield from (f"python {name}.{member}" for member in members if not member.startswith("_"))


def keys_in(schema, path):
    if isinstance(schema, list):
        for each in schema:
            yield from keys_in(each, path)
    elif isinstance(schema, dict):
        yield from (f"spec {path} = {choice}" for choice in schema.get("enum", ()) if choice is not None)
        for key, inner in schema.get("properties", {}).items():
            yield f"spec {(own := f'{path}.{key}'.lstrip('.'))}"
            yield from keys_in(inner, own)
        yield from keys_in([inner for key, inner in schema.items() if key not in ("properties", "definitions")], path)


def specs():
    schema = spec_schema()
    for path, inner in {"": schema, **schema["definitions"]}.items():
        yield from keys_in(inner, path)
    yield from (f"shipped {name}" for name in shipped())


def tables():
    for kind in KINDS:
        outputs = (name for output in kind.outputs for name in (output.predicted, output.measured))
        for column in (*kind.telling_columns, *kind.columns, *" ".join(kind.other_names.values()).split(), *outputs):
            yield f"table of {kind.name}: {column}"


def json_fields(value, path):
    """But for those that a spec names, or that the spec's own keys cover."""
    if isinstance(value, list):
        for each in value:
            yield from json_fields(each, path)
    elif isinstance(value, dict) and not path.endswith(NAMED_BY_SPECS):
        for written, inner in value.items():
            key = ".".join("*" if word in SPECS_OWN else word for word in written.split("."))
            yield f"json {path}.{key}"
            yield from json_fields(inner, f"{path}.{key}") if key != "metrics" or "." not in path else ()


def results():
    yield from (f"metric of {task}: {metric}" for task, each in TASKS.items() for metric in each.metrics)
    table = [GEMM | {"m": m, "measured_s": 5e-6 + m * 1e-9} for m in (64, 4096, 65536)]
    question = {"explore": {"vary": {"devices": [8, 16]}, "minimize": ["step_time_s", "price_usd"]}}
    samples = {
        "map": dse.map_layers("h100_sxm", workload="bert_base"),
        "collective": dse.collective(NODE, "all_reduce", "1 MiB"),
        "sweep": dse.collective(NODE, "all_reduce", "1K..2K"),
        "network": dse.describe_network(NODE),
        "train": dse.train(NODE),
        "forward": dse.infer("h100_sxm", workload="bert_base"),
        "serving": dse.infer(NODE),
        "simulation": dse.infer(NODE, set={"requests.per_second": 1, "requests.count": 5}),
        "compare": dse.compare("h100_sxm", "h200", workload="bert_base"),
        "explore": dse.explore(NODE | question, workers=1),
        "predict": dse.predict(table),
        "calibrate": dse.calibrate(table),
    }
    copies = dse.infer("h100_sxm", workload="resnet18", set={"software": "pytorch_eager_nchw"})
    pair = {"chip": "h100_sxm", "workloads": ["bert_base", {"base": "bert_base", "name": "node"}]}
    more = [("forward", copies), ("explore", stored := dse.load_front(STORED / "run"))]
    more += [("compare", dse.compare(pair, pair | {"chip": "h200"}, labels=["h100_sxm", "h200"]))]
    more += [("calibrate", dse.calibrate(STORED, repeat=STORED / "profile.yaml"))]
    more += [("calibrate", dse.calibrate(STORED / "gemms.csv"))]
    held = {"Study": dse.Study(NODE | question), "Interrupted": dse.Interrupted(None)}
    held |= {"InfeasibleError": dse.InfeasibleError(""), "a training plan": samples["train"].plan}
    held |= {"a serving plan": samples["serving"].plan, "a mapped layer": samples["map"].layers[0]}
    for name, value in (held | {"a forward layer": samples["forward"].layers[0]}).items():
        yield from (f"attribute of {name}: {each}" for each in vars(value) if not each.startswith("_"))
    yield from (f"attribute of a space: {each}" for each in vars(type(held["Study"].space)) if not each.startswith("_"))
    for name, result in (*samples.items(), *more):
        yield from json_fields(result.to_dict(), name)
        yield from (f"row of {name}: {column}" for row in result.rows() for column in row if is_own(column))
    yield from (f"row of evaluated.csv: {column}" for column in evaluated_rows(stored)[0] if is_own(column))


def is_own(column):
    """Other dotted ones are a spec's paths, or a workload's metrics."""
    return "." not in column or column.startswith("plan.")


def plain_answers():
    for case in {each["expected"]["legal"]: each["input"] for each in CASES}.values():
        answer = dse.interop.timeloop.evaluate(case)
        yield from (f"json timeloop.{key}" for key in answer)
        yield from (f"json timeloop.metrics.{key}" for key in answer["metrics"])
    shown = json.loads(spec_json(load_spec("h100_sxm")))
    yield from json_fields({key: shown[key] for key in ("metrics", "origins")} | {"sources": None}, "show")


def surface():
    return {*commands(), *library(), *specs(), *tables(), *results(), *plain_answers()}


def pinned():
    return set(PINNED.read_text().splitlines())


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in sorted(pinned() | surface())))
