"""Builds the manual, with the API reference from the docstrings: sphinx-build docs build/manual"""

import re

project = "cxkit"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
default_role = "code"
autodoc_typehints = "none"
napoleon_use_ivar = True  # or an Attributes section would describe each field a second time
autodoc_default_options = {"members": True, "inherited-members": "tuple, Protocol", "undoc-members": True}
suppress_warnings = ["ref.python"]  # words in a parameter's type, such as "states", that several classes have
html_theme = "nature"
html_theme_options = {"sidebarwidth": 280}
toc_object_entries_show_parents = "hide"
html_show_copyright = False


def list_references(app, what, name, obj, options, lines):
    """Each docstring numbers its references from 1, so on one page they are lists, and not footnotes."""
    lines[:] = [re.sub(r"^\.\. \[(\d)\]", r"\1.", re.sub(r"(\[\d\])_", r"\1", line)) for line in lines]


def setup(app):
    app.connect("autodoc-process-docstring", list_references)
