"""Path diagrams. Importing this package loads Matplotlib, so import it late."""

from propersem.output.diagram.drawing import draw_diagram

__all__ = ["draw_diagram"]
