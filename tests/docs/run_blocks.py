"""Runs the blocks of code on its standard input, a JSON list, as the cells of one notebook."""

import json
import re
import sys

from IPython.core.interactiveshell import InteractiveShell

import workbench as wb

shell = InteractiveShell.instance(user_ns={"wb": wb})
# IPython would only print what goes wrong while it displays a value.
shown = []
shell.showtraceback = lambda *_, **__: shown.append(sys.exception())

for block in json.load(sys.stdin):
    shell.run_cell(block, store_history=True)
    # A last line says that it fails with a comment such as "# TypeError: ...".
    if promised := re.search(r"# (\w+Error): .*$", block.rstrip()):
        assert [type(error).__name__ for error in shown] == [promised[1]], block
    elif shown:
        raise shown[0]
    shown.clear()
