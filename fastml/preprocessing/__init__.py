"""Scalers, discretizers, encoders and new features. Every other name is scikit-learn's own."""

from fastml._runtime.lazy import mirror_sklearn
from fastml._runtime.stored import publish
from fastml.preprocessing._binary import BinaryEncoder
from fastml.preprocessing._conjunction import ConjunctionFeatures
from fastml.preprocessing._fixed_bins import FixedBinsDiscretizer
from fastml.preprocessing._kbins import KBinsDiscretizer
from fastml.preprocessing._label import LabelEncoder
from fastml.preprocessing._onehot import OneHotEncoder
from fastml.preprocessing._ordinal import OrdinalEncoder
from fastml.preprocessing._polynomial import PolynomialFeatures
from fastml.preprocessing._robust import RobustScaler
from fastml.preprocessing._scalers import MaxAbsScaler, MinMaxScaler, StandardScaler
from fastml.preprocessing._signed_log import SignedLogTransformer
from fastml.preprocessing._supervised_bins import BottomUpDiscretizer, MDLPDiscretizer
from fastml.preprocessing._tree_paths import TreePathFeatures

__all__ = [
    "BinaryEncoder",
    "BottomUpDiscretizer",
    "ConjunctionFeatures",
    "FixedBinsDiscretizer",
    "KBinsDiscretizer",
    "LabelEncoder",
    "MDLPDiscretizer",
    "MaxAbsScaler",
    "MinMaxScaler",
    "OneHotEncoder",
    "OrdinalEncoder",
    "PolynomialFeatures",
    "RobustScaler",
    "SignedLogTransformer",
    "StandardScaler",
    "TreePathFeatures",
]

publish(globals())
__getattr__, __dir__ = mirror_sklearn(__name__)
