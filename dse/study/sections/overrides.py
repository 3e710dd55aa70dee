"""What `--workload` and `--set` do to a spec's workloads, and to the study that varies them."""

from collections.abc import Callable
from typing import Any

from dse.spec.loader import Setting, apply_settings
from dse.spec.paths import get_path, is_within, same_path
from dse.spec.tree import Place, Tree, name_of
from dse.study.sections.alternatives import alternatives_of, knobs_of
from dse.study.sections.workloads import alone, find_item, usual_task
from dse.workload.readers import read_spec_or_model

_FLAG = Place("--workload")


def with_workload(tree: Tree, workload: Any) -> Tree:
    """The name of one of `workloads` leaves that one. Any other workload replaces them all, and drops the pins."""
    items = tree.get("workloads")
    kept = find_item(tree, workload)
    gone = [name for item in (items if isinstance(items, list) else ()) if item is not kept and (name := name_of(item))]
    if kept is None:
        pins = ["plan", *["mapping.layers"] * (get_path(tree, "mapping.layers") is not None)]
        settings = [Setting("workload", workload, _FLAG), *(Setting(path, None, _FLAG) for path in pins)]
    else:
        settings = [Setting(f"workloads.{name}", None, _FLAG) for name in gone]
        settings += [Setting(f"workloads.{kept['name']}.weight", None, _FLAG)]
    limits = get_path(tree, "explore.require")
    settings += [
        Setting(f"explore.require.{metric}", None, _FLAG)
        for metric in (limits if isinstance(limits, dict) else ())
        if any(same_path(metric.rpartition(".")[0], name) for name in gone)
    ]
    for key in ("explore.minimize", "explore.maximize"):
        if isinstance(metrics := get_path(tree, key), list):
            left = [each for each in metrics if not any(same_path(str(each).rpartition(".")[0], name) for name in gone)]
            settings += [Setting(key, left or None, _FLAG)] * (len(left) < len(metrics))
    tree = unvaried(tree, lambda path: any(is_within(path, f"workloads.{name}") for name in gone))
    return apply_settings(tree, settings, read_spec_or_model)


def default_task(tree: Tree, has_requests: bool, has_network: bool) -> str:
    """A study that varies `requests` has them in every design."""
    if has_requests or any(is_within(knob, "requests") for knob in knobs_of(tree)):
        return "infer"
    return usual_task(has_network)


def for_task(tree: Tree, task: str) -> Tree:
    """A command answers for one workload: the only one of `workloads`, or the only one with its task."""
    items = tree.get("workloads")
    if tree.get("workload") is not None or not (isinstance(items, list) and items and all(map(name_of, items))):
        return tree  # validation says if anything is wrong with it

    def task_of(item: Tree) -> str:
        single = alone(tree, item)
        return single.get("task") or default_task(single, bool(single.get("requests")), bool(single.get("network")))

    suited = [item for item in items if same_path(task_of(item), task)] or items
    if len(suited) > 1:
        choices = " or ".join(f"`--workload {item['name']}`" for item in suited)
        raise tree.error(["workloads"], f"`{task}` answers for one workload; choose it with {choices}")
    return alone(tree, suited[0])


def unvaried(tree: Tree, is_fixed: Callable[[str], bool]) -> Tree:
    """Without these paths among the study's knobs, in their alternatives, or under `by`."""
    paths = []
    for knob in knobs_of(tree):
        if is_fixed(knob):
            paths.append(f"explore.vary.{knob}")
            continue
        for name, alternative in alternatives_of(tree, knob).items():
            changes = alternative["set"] if isinstance(alternative.get("set"), dict) else ()
            paths += [f"explore.vary.{knob}.{name}.set.{path}" for path in changes if is_fixed(path)]
    if not paths:
        return tree
    settings = [Setting(path, None, tree.place) for path in paths]
    if (by := get_path(tree, "explore.by")) is not None:
        kept = [path for path in (by if isinstance(by, list) else [by]) if not is_fixed(str(path))]
        settings.append(Setting("explore.by", kept or None, tree.locate(("explore", "by"))[0]))
    return apply_settings(tree, settings)
