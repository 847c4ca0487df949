"""One-pass moments and exact quantiles of the columns of a table."""

from fastml._runtime.stored import publish
from fastml.stats._moments import Moments, describe
from fastml.stats._quantiles import quantiles

__all__ = ["Moments", "describe", "quantiles"]

publish(globals())
