"""Source lines as the browser reads them."""

from pathlib import PurePath

from workbench._base.sites import Site
from workbench._recording.recording import Recording
from workbench._views.base.protocol import shorten
from workbench._views.base.schema import Place


def place(recording: Recording, site: Site) -> Place:
    """A cell's number or a file's name. Folders would be of no use in a shared notebook."""
    name = f"Cell In[{site.cell}]" if site.cell is not None else PurePath(site.file or "?").name
    found: Place = {
        "where": f"{shorten(name, 80)}, line {site.line}",
        "source": site.source and shorten(site.source, 240),
    }
    # The cells of a recording from a file are those of some other session.
    if site.cell is not None and site.line is not None and not recording.origin.is_loaded:
        found |= {"cell": site.cell, "line": site.line}
    return found
