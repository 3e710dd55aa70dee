"""The constants that a table of kernel times can move, and their physical bounds."""

from dse.calibration.kind import Constant

MOST_OF_HBM = 0.97  # refresh takes the rest


def _number(path: str, low: float = 0.05, high: float = 1) -> Constant:
    return Constant(f"chip.generation.{path}", low, high)


def _time(path: str, most_s: float) -> Constant:
    return Constant(f"chip.generation.{path}", 1e-8, most_s, "us")


KERNEL_CONSTANTS = (
    Constant("software.kernel_launch", 1e-7, 2e-4, "us"),
    Constant("software.kernels.convolution_launch", 1e-7, 5e-4, "us"),
    Constant("software.kernels.gemm_efficiency", 0.3, 1),
    Constant("software.kernels.load_efficiency", 0.3, 1),
    Constant("software.kernels.quantise_efficiency", 0.05, MOST_OF_HBM),
    Constant("software.kernels.vector_l2_share", 0.01, 1),
    Constant("software.kernels.operand_l2_share", 0.01, 1),
    Constant("chip.generation.best_matmul", 0.05, 1, off=1),
    Constant("chip.generation.sustained_matmul", 0.3, 1, off=1),
    _number("waves.memory_efficiency", high=MOST_OF_HBM),
    _number("waves.l2_efficiency"),
    _time("waves.start_time", 2e-5),
    _time("waves.ramp_time", 2e-5),
    _time("waves.split_time", 2e-5),
    *(
        constant
        for cores in ("gemm", "fp32_gemm")
        for constant in (
            _number(f"{cores}.compute_efficiency"),
            _number(f"{cores}.balanced_side", 8, 512),
            _number(f"{cores}.least_rows", 16, 1024),
            _time(f"{cores}.tile_time", 1e-5),
            _number(f"{cores}.tail_saving"),
            _number(f"{cores}.convolution.compute_share", high=1.2),
            _number(f"{cores}.convolution.load_share", high=4),
        )
    ),
    _number("gemm_8bit.compute_share", high=1.2),
    _time("gemm_8bit.scaling_time", 1e-5),
    _number("attention.compute_share"),
    _number("attention.memory_efficiency", high=MOST_OF_HBM),
    _number("attention.balanced_side", 32, 1024),
    _time("attention.split_time", 3e-5),
    *(_time(f"attention.{phase}.start_time", 5e-5) for phase in ("prefill", "decode")),
    *(_time(f"attention.{phase}.task_time", 1e-5) for phase in ("prefill", "decode")),
    _number("vector.memory_efficiency", high=MOST_OF_HBM),
    _time("vector.row_time", 2e-5),
    *(
        _number(f"vector.port_efficiency.{kind}")
        for kind in ("add", "gelu", "silu_mul", "layernorm", "rmsnorm", "softmax")
    ),
    *(_number(f"vector.rows_in_flight.{kind}", 1, 32) for kind in ("layernorm", "softmax")),  # an SM holds 32 blocks
)
