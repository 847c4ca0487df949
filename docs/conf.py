import fastml

project = "fastml"
release = fastml.__version__
html_title = "fastml"
html_theme = "furo"
html_show_copyright = False

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_default_options = {"members": True, "inherited-members": "tuple"}
autodoc_inherit_docstrings = False
napoleon_use_ivar = True


def skip_sklearn(app, what, name, member, skip, options):
    """What modules and classes take from scikit-learn is documented there."""
    foreign = (getattr(member, "__module__", None) or "").startswith("sklearn")
    return True if foreign or name.endswith("_request") else None


def setup(app):
    app.connect("autodoc-skip-member", skip_sklearn)
