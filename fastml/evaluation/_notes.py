"""What an evaluation knows beside its statistics: how its rows and its threshold came to be."""

from typing import NamedTuple

from fastml._primitives.arrays.order_keys import Keying
from fastml._runtime.types import Array


class Notes(NamedTuple):
    chosen_by: str | None = None
    n_dropped: int = 0
    # Of binned scores: the lowest and highest of each bin that has several, and its class's number.
    bins: tuple[Array, Array, Array] | None = None
    thinned: bool = False  # the sample holds only enough points to draw the curves

    def of_class(self, j: int) -> "Notes":
        if self.bins is None:
            return self
        lows, highs, classes = self.bins
        return self._replace(bins=(lows[classes == j], highs[classes == j], classes[classes == j]))

    def refuse_thinned(self) -> None:
        if self.thinned:
            raise ValueError(
                "Another threshold needs the scores, and an exact evaluation of Dask data keeps none. "
                "Evaluate with that threshold or max_bins, or use fastml.dask.confusion_matrix_at_thresholds."
            )

    def refuse_inside_bin(self, threshold: float, keying: Keying) -> None:
        if self.bins is None:
            return
        lows, highs, _ = self.bins
        if (inside := keying.reaching(highs, threshold) & ~keying.reaching(lows, threshold)).any():
            raise ValueError(
                f"The counts at {threshold} are not known exactly, since it falls inside a bin of scores. "
                f"Use {lows[inside].min().item()!r}, where that bin starts, or evaluate with this threshold."
            )
