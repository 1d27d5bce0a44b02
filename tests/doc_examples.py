"""Running the examples of a docs page.

A block with a title is saved as that file. `sh` and `python` blocks are run, and `console` blocks are not.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from helpers import CLI, environment, python, write

PROGRAMS = {
    "labelweave": CLI,
    "python": [sys.executable],
    "pdflatex": ["pdflatex", "-interaction=nonstopmode", "-halt-on-error"],
}


def has_latex():
    return bool(
        shutil.which("pdflatex") and subprocess.run(["kpsewhich", "booktabs.sty"], capture_output=True).stdout
    )


def blocks(page):
    return re.findall(r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```', page.read_text(), re.MULTILINE | re.DOTALL)


def pretend_to_install():
    """What `pip install -e .` leaves for discovery to find."""
    project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
    points = "".join(f"{name} = {module}\n" for name, module in project["entry-points"]["labelweave"].items())
    write("plugin-1.dist-info/METADATA", f"Name: {project['name']}\nVersion: 1\n")
    write("plugin-1.dist-info/entry_points.txt", f"[labelweave]\n{points}")


def run_examples(page, examples):
    shutil.copytree(examples, "examples")
    script = ""
    for language, title, text in blocks(page):
        if title:
            write(title, text)
        elif language == "python":
            script += text
        elif language == "sh":
            for program, *words in map(shlex.split, text.splitlines()):
                if program == "pip":
                    pretend_to_install()
                    continue
                if program == "pdflatex" and not has_latex():
                    continue
                done = subprocess.run(
                    [*PROGRAMS[program], *words], env=environment(os.getcwd()), capture_output=True, text=True
                )
                assert done.returncode == 0, done.stderr or done.stdout
    python(script, os.getcwd())
