"""`report`: a whole analysis as one web page."""

from typing import Any

from propersem.output.files import REPORT_FORMATS, FilePath, file_format, whole_file
from propersem.output.report.page import page
from propersem.output.report.sections import sections


def report(result: Any, path: FilePath, *, title: str | None = None) -> None:
    """Write a fit, a bootstrap, a posterior or a study as one HTML file that needs no other.

    The page gives the verdict, the diagram, the diagnosis, the estimates, the fit, plots, and a
    methods paragraph with its references.
    """
    file_format(path, REPORT_FORMATS)
    with whole_file(path) as draft:
        usual_title, content = sections(result)
        draft.write_text(page(title or usual_title, content), "utf-8", "xmlcharrefreplace")
