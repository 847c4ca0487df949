"""Scalers, discretizers, encoders and new features. Every other name is scikit-learn's own."""

from typing import TYPE_CHECKING

from fastml._runtime.lazy import mirror_sklearn
from fastml._runtime.stored import publish
from fastml.preprocessing._binning.fixed import FixedBinsDiscretizer
from fastml.preprocessing._binning.kbins import KBinsDiscretizer
from fastml.preprocessing._binning.supervised import BottomUpDiscretizer, MDLPDiscretizer
from fastml.preprocessing._encoding.binary import BinaryEncoder
from fastml.preprocessing._encoding.label import LabelEncoder
from fastml.preprocessing._encoding.onehot import OneHotEncoder
from fastml.preprocessing._encoding.ordinal import OrdinalEncoder
from fastml.preprocessing._expansion.conjunction import ConjunctionFeatures
from fastml.preprocessing._expansion.polynomial import PolynomialFeatures
from fastml.preprocessing._expansion.tree_paths import TreePathFeatures
from fastml.preprocessing._scaling.extremes import MaxAbsScaler, MinMaxScaler
from fastml.preprocessing._scaling.quantile import QuantileTransformer
from fastml.preprocessing._scaling.robust import RobustScaler
from fastml.preprocessing._scaling.signed_log import SignedLogTransformer
from fastml.preprocessing._scaling.standard import StandardScaler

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
    "QuantileTransformer",
    "RobustScaler",
    "SignedLogTransformer",
    "StandardScaler",
    "TreePathFeatures",
]

publish(globals())
if TYPE_CHECKING:
    from fastml.preprocessing._mirrored import *  # noqa: F403
else:
    __getattr__, __dir__ = mirror_sklearn(__name__)
