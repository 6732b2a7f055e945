"""One comparison, in every format. A renderer is a module with `render(report, view) -> str`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evalstore.baseline.assessment import Report
    from evalstore.report.view import View

FORMATS = ("text", "json", "markdown", "junit", "github")


def render(report: Report, view: View, format: str = "text") -> str:
    return str(import_module(f"{__name__}.{format}").render(report, view))
