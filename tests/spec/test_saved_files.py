"""Every reader, against every way of saving its file."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml

import dse
from dse.calibration.table import read_table
from dse.inference.serving.trace import read_trace
from dse.study.spec import load_spec

SPEC = """\
chip:
  process: 28 nm
  clock: 500 MHz
  levels:
    - {name: dram, bandwidth: 80 GB/s}
    - {name: buffer, size: 256 KiB, fanout: 1000}
  compute: {int8: 2}
"""
MAPPING = """\
layers:
  - name: product
    tile: {m: 1000, n: 128}
"""
TIMELOOP = """\
architecture:
  version: 0.3
  subtree:
    - name: system
      local:
        - {name: DRAM, class: DRAM, attributes: {width: 64, datawidth: 8}}
        - {name: Buffer, class: SRAM, attributes: {depth: 1000, width: 64, datawidth: 8}}
        - {name: MAC, class: intmac, attributes: {datawidth: 8}}
"""
CONFIG = {
    "model_type": "llama",
    "hidden_size": 512,
    "intermediate_size": 1000,
    "num_hidden_layers": 2,
    "num_attention_heads": 8,
    "vocab_size": 320,
}
CALCULON = {"hidden": 512, "feedforward": 1000, "seq_size": 256, "attn_heads": 8, "attn_size": 64, "num_blocks": 2}
ASTRA_NETWORK = "topology:\n  - Ring\nnpus_count: [4]\nbandwidth: [50]\nlatency: [1000]\n"
ASTRA_OLD = {
    "topologies-per-dim": ["Ring"],
    "units-count": [4],
    "links-count": [2],
    "link-bandwidth": [50],
    "link-latency": [1000],
}


class Reader(NamedTuple):
    suffix: str
    text: str  # with the number 1000 in it once
    read: Callable[[str], object]


def as_json(values):
    return json.dumps(values, indent=2) + "\n"


def part(key, field):
    return lambda path: getattr(getattr(load_spec({key: path}).sections, key), field)


def table(header, row):
    return Reader("csv", f"{header}\n{row}\n", lambda path: [row.values for row in read_table(path).rows])


def converted(*keys):
    def read(path):
        value = dse.convert(path)
        for key in keys:
            value = value[key]
        return value

    return read


def trace(path):
    return [column.tolist() for column in read_trace(Path(path)).arrivals]


READERS = {
    "spec": Reader("yaml", SPEC, lambda path: load_spec(path).sections.chip),
    "JSON spec": Reader("json", as_json(yaml.safe_load(SPEC)), lambda path: load_spec(path).sections.chip),
    "profile": Reader(
        "yaml", "software:\n  base: ideal\n  kernel_launch: 1000 ns\n", part("software", "kernel_launch")
    ),
    "mapping": Reader("yaml", MAPPING, part("mapping", "layers")),
    "config": Reader("json", as_json(CONFIG), part("workload", "ffn_hidden")),
    "kernels": table("gpu,op,n", "b200,add,1000"),
    "collectives": table("collective,gpus,bytes", "all_reduce,8,1000"),
    "training": table("gpu,model,global_batch", "b200,bert_base,1000"),
    "serving": table("gpu,output_tokens,prompt_tokens", "b200,8,1000"),
    "networks": table("gpu,model,batch", "b200,resnet50,1000"),
    "trace": Reader("csv", "arrival_s,output_tokens,prompt_tokens\n0,8,1000\n", trace),
    "Timeloop": Reader("yaml", TIMELOOP, converted("chip", "levels")),
    "ASTRA-sim": Reader("yml", ASTRA_NETWORK, converted("network")),
    "ASTRA-sim's JSON": Reader("json", as_json(ASTRA_OLD), converted("network")),
    "Calculon": Reader("json", as_json(CALCULON), converted("workload", "ffn_hidden")),
}
WAYS = {
    "a BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian UTF-16": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "blanks at the ends": lambda text: "\n" + text.replace("\n", " \t\n").rstrip("\n"),
    "no-break spaces": lambda text: text.replace(" ", "\u00a0"),
    "tabs in JSON": lambda text: text.replace("  ", "\t") if text.startswith("{") else text,
    "an exponent": lambda text: text.replace("1000", "1e3"),
    "an underscore": lambda text: text if text.startswith("{") else text.replace("1000", "1_000"),
}


@pytest.mark.parametrize("reader", READERS.values(), ids=READERS)
def test_every_way_of_saving_gives_the_clean_result(reader, write):
    def read(saved):
        return reader.read(write(saved, f"mes données/essai n° 1.{reader.suffix.upper()}"))

    clean = reader.read(write(reader.text, f"clean.{reader.suffix}"))
    assert read(reader.text.replace("1000", "2000")) != clean
    assert {way: read(save(reader.text)) for way, save in WAYS.items()} == dict.fromkeys(WAYS, clean)


@pytest.mark.parametrize("reader", READERS.values(), ids=READERS)
def test_what_cannot_be_read_is_named(reader, write):
    def check(saved, cause):
        with pytest.raises(dse.SpecError, match=rf"^bad\.{reader.suffix}.*{cause}"):
            reader.read(write(saved, f"bad.{reader.suffix}"))

    check("", "the file is empty")
    first, second, *rest = reader.text.splitlines(keepends=True)
    if reader.suffix == "csv":
        check(f"{first.partition(',')[0]},{first}x,{second}", "two columns")
    elif reader.suffix == "json":
        check(f"{first}{second.partition(':')[0]}: 1,\n{second}{''.join(rest)}", "given twice")
    else:
        check(reader.text + first, "given twice")
        check(reader.text.replace("\n  ", "\n\t"), "a tab")
    Path("folder").mkdir()
    with pytest.raises(dse.SpecError, match="is a folder"):
        reader.read("folder")


def test_an_empty_file_is_no_one_tools(write):
    with pytest.raises(dse.SpecError, match="empty; give Timeloop's, ASTRA-sim's or Calculon's"):
        dse.convert(write("\n"))
