"""What all plots share: colours, plain axes, and text that stays text."""

from matplotlib.axes import Axes

# Okabe and Ito's colours, which stay distinct under colour blindness. Their yellow is left out,
# as it is too pale for lines.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#666666"


def colour(index: int) -> str:
    """Return the colour for the `index`-th class or line."""
    return PALETTE[index % len(PALETTE)]


def plain(text: object, most: int = 40) -> str:
    """Return a user's text, cut to `most` characters, in a form that matplotlib draws as it is."""
    shown = "".join(char if char.isprintable() else " " for char in str(text))
    if len(shown) > most:
        shown = shown[: most - 1] + "\N{HORIZONTAL ELLIPSIS}"
    # Dollars would start a formula, and a legend skips any entry that starts with an underscore.
    return ("\N{ZERO WIDTH SPACE}" if shown.startswith("_") else "") + shown.replace("$", r"\$")


def tidy(ax: Axes) -> None:
    """Remove the frame's top and right, and make the ticks small."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize="small", length=3)


def axes(ax: Axes | None, size: tuple[float, float] = (5, 4)) -> Axes:
    """Return the caller's axes, or those of a new figure of this size in inches."""
    if ax is not None:
        return ax
    from matplotlib import pyplot  # Picks a back end, which drawing to a file has no need of.

    return pyplot.figure(figsize=size, layout="constrained").add_subplot()
