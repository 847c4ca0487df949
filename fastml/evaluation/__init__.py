"""One report on a classifier's scores: from arrays, from batches, or for several models."""

from fastml._runtime.stored import publish
from fastml.evaluation._compare import Comparer, compare
from fastml.evaluation._comparison import Comparison
from fastml.evaluation._evaluate import evaluate
from fastml.evaluation._rank_models import ModelRanking, rank_models
from fastml.evaluation._result import Evaluation
from fastml.evaluation._streaming.evaluator import Evaluator

__all__ = [
    "Comparer",
    "Comparison",
    "Evaluation",
    "Evaluator",
    "ModelRanking",
    "compare",
    "evaluate",
    "rank_models",
]

publish(globals())
