"""What the sums of a ranking say of either class, for the variances of the areas."""

from typing import Any

from fastml.metrics._inference.elementwise import Numbers, where

NEGATIVE, POSITIVE = range(2)


class Side:
    """One class of some records of `SUMS`, or of a lone one. Make it with NumPy's warnings off."""

    def __init__(self, sums: Any, side: int) -> None:
        self._sums, self._side = sums, side
        self.weight, self._others = self._of("weight", side), self._of("weight", 1 - side)
        self._squared, self._placement = self._of("squared_weight", side), self._of("placement", side)
        self.size = self.weight**2 / self._squared  # the effective number of rows
        # How many times heavier its misranked rows are than its rows at large.
        of_misranked = self._placement * self._others / sums["misranked"]
        self.tilt = where(of_misranked > 0, of_misranked * self.weight / self._squared, 1)

    def squares(self, area: str) -> Numbers:
        """The sum of the squared influences of its rows, taken as independent, on an area."""
        if area == "roc_auc":
            first, second, scale = self._placement, self._of("squared_placement", self._side), self.weight
            mean = self._sums["misranked"] / (self.weight * self._others)
        else:
            first, second = self._of("gradient", self._side), self._of("squared_gradient", self._side)
            scale = self.weight if self._side == POSITIVE else self._others
            mean = self._sums["precision"] / scale * (self._side == POSITIVE)
        spread = second - mean * (2 * first - mean * self._squared)
        return where(spread <= 1e-12 * second, 0, spread) / scale**2  # less is only rounding

    def _of(self, name: str, side: int) -> Numbers:
        pairs = self._sums[name]
        return pairs[side] if pairs.ndim == 1 else pairs[..., side].copy()


def sides_of(sums: Any) -> tuple[Side, Side]:
    return Side(sums, NEGATIVE), Side(sums, POSITIVE)
