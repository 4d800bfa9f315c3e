"""Sphinx's settings for `make docs`. The extension in tools/manual/ writes the rest of the site."""

import sys
from importlib.metadata import version as installed_version
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tools"))

project = html_title = "Tensor Workbench"
release = installed_version("tensor-workbench")

extensions = ["myst_parser", "sphinx_copybutton", "manual"]
source_suffix = {".md": "markdown", ".myst": "markdown"}  # Generated pages end in .myst.
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4
highlight_language = "text"
smartquotes = False

add_module_names = True
toc_object_entries_show_parents = "hide"
maximum_signature_line_length = 100

html_theme = "furo"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_favicon = html_logo = "_static/logo.svg"
html_math_renderer = "mathml"
html_copy_source = html_show_copyright = html_show_sphinx = False
pygments_style, pygments_dark_style = "default", "github-dark"
html_theme_options = {
    f"{theme}_css_variables": {
        **{f"color-brand-{use}": blue for use in ("primary", "content", "visited")},
        "color-api-name": "var(--color-foreground-primary)",
        "color-api-pre-name": "var(--color-foreground-muted)",
        "color-api-background": "var(--color-background-secondary)",
        "color-sidebar-link-text--top-level": "var(--color-foreground-primary)",
        "sidebar-item-spacing-vertical": "0.3125rem",
    }
    for theme, blue in (("light", "#1565c0"), ("dark", "#64b5f6"))
}
