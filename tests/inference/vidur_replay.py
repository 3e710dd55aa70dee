"""A recorded run of Vidur as the arguments of `simulate`."""

import numpy as np

from dse.hardware.engine import Engine
from dse.inference.serving.arrivals import Arrivals
from dse.inference.serving.step import StepCurve

SCHEDULERS = {"vllm": "prompts_first", "sarathi": "chunked_prefill"}


def replayed(case):
    count, step = case["requests"], case["step"]
    lengths = np.full(count, case["prompt_tokens"]), np.full(count, case["output_tokens"])
    engine = Engine(
        scheduler=SCHEDULERS[case["scheduler"]],
        watermark=case["watermark_blocks"] / case["kv_blocks"],
        **{key: case[key] for key in ("token_budget", "max_running", "block_tokens")},
    )
    counts = np.arange(1.0, step["tokens"][-1] + 1)
    dense_s = np.interp(np.ceil(counts / 8) * 8, step["tokens"], step["dense_s"])  # Vidur pads to eights
    decode_s, per_cached, prefill_s = (np.full_like(counts, each) for each in (*step["decode_s"], step["prefill_s"][0]))
    time_s = StepCurve(counts, dense_s, 0 * counts, decode_s, per_cached, prefill_s, step["prefill_s"][1])
    return Arrivals(np.array(case["arrivals_s"]), *lengths), engine, case["kv_blocks"], time_s, time_s
