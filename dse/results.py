"""The types that the public functions return, for annotations and `isinstance`. Only those functions make them."""

from dse.calibration.fit.outcome import Calibration
from dse.calibration.fit.repeat import RepeatedFits
from dse.calibration.prediction import Prediction
from dse.exploration.evaluation import Evaluation
from dse.exploration.results.front import Front
from dse.study.collective.task import CollectiveResult, CollectiveSweep
from dse.study.comparison.result import Comparison, WorkloadComparisons
from dse.study.infer.forward import ForwardResult
from dse.study.infer.serving_result import ServingResult
from dse.study.map.result import MapResult
from dse.study.network import NetworkResult
from dse.study.result import Result
from dse.study.spec import LoadedSpec
from dse.study.train.task import TrainResult

__all__ = [
    "Calibration",
    "CollectiveResult",
    "CollectiveSweep",
    "Comparison",
    "Evaluation",
    "ForwardResult",
    "Front",
    "LoadedSpec",
    "MapResult",
    "NetworkResult",
    "Prediction",
    "RepeatedFits",
    "Result",
    "ServingResult",
    "TrainResult",
    "WorkloadComparisons",
]
