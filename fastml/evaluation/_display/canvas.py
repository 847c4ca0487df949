"""What the plots use of matplotlib, which is an extra."""

try:
    from matplotlib import colors, style, ticker
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
except ImportError as error:
    raise ImportError("Plots and pages need matplotlib. Install it, or the extra fastml[plot].") from error

__all__ = ["Axes", "Figure", "Line2D", "colors", "style", "ticker"]
