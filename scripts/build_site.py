"""Build the manual as a site, with a reference that is generated from the docstrings.

Usage: python scripts/build_site.py FOLDER

Sphinx works on a copy of the pages, so that they need nothing that a git viewer can't show. Any
warning fails the build: a broken link, a page outside NAVIGATION, or a docstring that it can't
read.
"""

import inspect
import re
import shutil
import sys
import tempfile
from functools import cache
from importlib import import_module
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode

import glassgauge

ROOT = Path(__file__).resolve().parents[1]
#: The pages of docs/ under each heading. A name may hold wildcards.
NAVIGATION = {
    "Start here": "what-to-run glossary",
    "Tutorials": "tutorials/task tutorials/language-model tutorials/grokking "
    "tutorials/phase-change",
    "Your model": "networks layouts own-code language-models modadd-networks files",
    "Instruments": "memory measuring variables dynamics influence modadd modadd-measures "
    "certificates factors compare",
    "Methods": "exactness measuring-method factors-method",
    "Experiments": "training superposition sweeps reproduce claims",
    "Reference": "api reference/*",
    "The project": "benchmarks architecture",
}
#: The class of a command's result has no public name, and only these methods of it are public.
COMMANDS_RESULT = """
A command's result
------------------

.. autoclass:: glassgauge.workflows.command_result.CommandResult()
   :members: save, to_html
"""
SETTINGS = {
    "project": "glassgauge",
    "release": glassgauge.__version__,
    "extensions": [
        "myst_parser",
        *(f"sphinx.ext.{name}" for name in ("autodoc", "autosummary", "napoleon")),
    ],
    "html_theme": "furo",
    "html_title": "glassgauge",
    "html_show_copyright": False,
    "html_copy_source": False,
    "myst_heading_anchors": 4,
    "smartquotes": False,  # They would make a dash of the hyphens in a flag.
    "default_role": "py:obj",
    "add_module_names": False,
    "toc_object_entries_show_parents": "hide",
    "autodoc_typehints": "none",
    "autodoc_member_order": "bysource",
    "autosummary_generate": False,
    "napoleon_use_ivar": True,
}


def main(folder):
    with tempfile.TemporaryDirectory() as scratch:
        source, site = Path(scratch, "source"), Path(scratch, "site")
        copy_pages(source)
        trees = Path(scratch, "trees")
        app = Sphinx(source, None, site, trees, "html", SETTINGS, status=None, warningiserror=True)
        app.connect("missing-reference", link_to_another_module)
        app.connect("autodoc-process-docstring", keep_backslashes)
        app.build()
        if app.statuscode:
            sys.exit("The site was not built. The warnings above say why.")
        shutil.copytree(site, folder, dirs_exist_ok=True)
    print(f"Open {Path(folder, 'index.html')}")


@cache
def public_modules():
    """Each with what the API page says of it."""
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    return dict(re.findall(r"^\| `(glassgauge[\w.]*)` \| (.*) \|$", page, re.M))


def copy_pages(source):
    for name in ("docs", "examples"):
        shutil.copytree(ROOT / name, source / name)
    docs = source / "docs"
    for page in docs.rglob("*.md"):
        page.write_text(page.read_text("utf-8").replace("/README.md", "/index.md"), "utf-8")
    (docs / "reference").mkdir()
    for module, about in public_modules().items():
        (docs / "reference" / f"{module}.rst").write_text(reference(module, about), "utf-8")
    readme = (ROOT / "README.md").read_text("utf-8")
    (source / "index.md").write_text(readme + navigation(docs), "utf-8")


def navigation(docs):
    lines = []
    for heading, patterns in NAVIGATION.items():
        lines += ["", "```{toctree}", ":hidden:", f":caption: {heading}", ""]
        for pattern in patterns.split():
            pages = (page.with_suffix("") for page in docs.glob(f"{pattern}.*"))
            lines += sorted(page.relative_to(docs.parent).as_posix() for page in pages)
        lines.append("```")
    return "\n".join(lines)


def reference(name, about):
    """A module's page: a table of its public names, and then each in full."""
    module = import_module(name)
    lines = [name, "=" * len(name), "", about, "", f".. module:: {name}", ""]
    lines += [".. autosummary::", "   :nosignatures:", "", *(f"   {n}" for n in module.__all__), ""]
    for public in module.__all__:
        item = getattr(module, public)
        if name != "glassgauge" and public in glassgauge.__all__:
            continue  # It has its place on the package's own page.
        if not inspect.isclass(item):
            lines += [f".. autofunction:: {public}", ""]
        elif issubclass(item, Exception):
            lines += [f".. autoexception:: {public}", ""]
        else:
            lines += [f".. autoclass:: {public}", "   :members:", "   :inherited-members:", ""]
    return "\n".join(lines) + COMMANDS_RESULT * (name == "glassgauge")


def keep_backslashes(app, what, name, item, options, lines):
    """In the prose of a docstring, reStructuredText would take them for escapes."""
    lines[:] = [line if ">>>" in line else line.replace("\\", "\\\\") for line in lines]


def link_to_another_module(app, env, node, text):
    """A docstring names a public function or class without saying which module has it."""
    objects = env.domains["py"].objects
    names = (f"{module}.{node['reftarget']}" for module in public_modules())
    found = [objects[name] for name in names if name in objects]
    if node["refdomain"] != "py" or len(found) != 1:
        return None
    return make_refnode(app.builder, node["refdoc"], found[0].docname, found[0].node_id, text)


if __name__ == "__main__":
    main(*sys.argv[1:] or sys.exit(__doc__))
