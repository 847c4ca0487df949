"""The critical-difference diagram of Demšar (2006)."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastml._runtime.report import brief
from fastml.evaluation._display import panels
from fastml.evaluation._display.canvas import Figure, laid_out

_LONGEST_NAME = 40
_BAR_SPACING = 0.5  # in lines of text
_LINE_INCHES = 0.28


def plot_ranks(
    mean_ranks: Mapping[Any, float], cliques: Sequence[range], title: str, figure: Figure | None
) -> Figure:
    """An axis of ranks, a bar under it for each clique, and below those a line from each rank to its name."""
    ranks, n_models = list(mean_ranks.values()), len(mean_ranks)
    n_left, first_line = (n_models + 1) // 2, 1 + _BAR_SPACING * len(cliques)
    figure = laid_out(figure, 9, 1.4 + _LINE_INCHES * (first_line + n_left))
    figure.suptitle(title, size=12)
    figure.supxlabel("A bar joins models of which no two are shown to differ.", size=9, color=panels.GREY)
    axes, margin = figure.subplots(), 0.04 * (n_models - 1)
    axes.set(xlim=(1 - margin, n_models + margin), ylim=(first_line + n_left - 0.5, 0), yticks=[])
    axes.set_xticks(range(1, n_models + 1, -(-n_models // 15)))
    axes.xaxis.tick_top()
    axes.spines[["left", "right", "bottom"]].set_visible(False)
    axes.spines["top"].set_bounds(1, n_models)

    for i, (name, rank) in enumerate(mean_ranks.items()):
        # The outermost ranks get the highest lines, so that no two lines cross.
        on_left = i < n_left
        edge, line = (1 - margin, i) if on_left else (n_models + margin, n_models - 1 - i)
        depth, text = first_line + line, brief(name, _LONGEST_NAME)
        axes.plot([rank, rank, edge], [0, depth, depth], color=panels.GREY, linewidth=1)
        label, side = (f"{text}  {rank:.2f} ", "right") if on_left else (f" {rank:.2f}  {text}", "left")
        axes.text(edge, depth, label, ha=side, va="center", **panels.VERBATIM)
    for i, clique in enumerate(cliques):
        ends = [ranks[clique[0]] - margin / 5, ranks[clique[-1]] + margin / 5]
        axes.plot(
            ends, [_BAR_SPACING * (i + 1)] * 2, color=panels.COLORS[0], linewidth=4, solid_capstyle="round"
        )
    return figure
