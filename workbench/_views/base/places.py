"""Source lines as the browser reads them."""

from pathlib import PurePath

from workbench._base.sites import Site
from workbench._recording.recording import Recording
from workbench._views.base.protocol import shorten
from workbench._views.base.schema import Line, Place


def place(recording: Recording, site: Site) -> Place:
    line = _line(site)
    found = Place(where=line["where"], source=line["source"])
    if library := library_line(site):
        found["library"] = library
    # The cells of a recording from a file are those of some other session.
    if site.cell is not None and site.line is not None and not recording.origin.is_loaded:
        found |= {"cell": site.cell, "line": site.line}
    return found


def library_line(site: Site) -> Line | None:
    return _line(site.library) if site.library else None


def _line(site: Site) -> Line:
    """A cell's number or a file's name. Folders would be of no use in a shared notebook."""
    name = f"Cell In[{site.cell}]" if site.cell is not None else PurePath(site.file or "?").name
    return {
        "where": f"{shorten(name, 80)}, line {site.line}",
        "source": site.source and shorten(site.source, 240),
    }
