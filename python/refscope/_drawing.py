"""Pictures for Jupyter."""

from __future__ import annotations

from refscope import _native


def svg_element(dot: str) -> str | None:
    """Graphviz's drawing, without the XML prologue. None if Graphviz is not installed."""
    try:
        svg = _native.run_graphviz(dot, "svg", b"dot").decode()
    except FileNotFoundError:
        return None
    return svg[svg.index("<svg") :]
