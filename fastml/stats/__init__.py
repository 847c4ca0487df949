"""One-pass moments and exact quantiles of the columns of a table."""

from fastml._runtime.stored import publish
from fastml.stats._describe import describe
from fastml.stats._moments import Moments
from fastml.stats._quantiles import quantiles

__all__ = ["Moments", "describe", "quantiles"]

publish(globals())
