"""What the plots use of matplotlib, which is an extra."""

try:
    from matplotlib import colors, style, ticker
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
except ImportError as error:
    raise ImportError("Plots and pages need matplotlib. Install it, or the extra fastml[plot].") from error

__all__ = ["Axes", "Figure", "Line2D", "colors", "laid_out", "style", "ticker"]


def laid_out(figure: Figure | None, width: float, height: float) -> Figure:
    """The user's figure, or a new one of so many inches, with our layout."""
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=(width, height))
    figure.set_layout_engine("constrained", w_pad=0.1, h_pad=0.1)
    return figure
