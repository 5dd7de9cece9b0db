"""Self-contained HTML pages, in which a user's text stays text."""

import base64
import io

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure


def render(template_name: str, **values: object) -> str:
    """Fill a template. It shows a figure with ``<img src="{{ figure | embedded }}" alt=...>``."""
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["embedded"] = embedded
    return environment.get_template(template_name).render(values)


def embedded(figure: Figure) -> str:
    """The figure as a data URL of SVG, which is the same from one run to the next."""
    buffer = io.BytesIO()
    with rc_context({"svg.hashsalt": "metricdtw"}):
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
