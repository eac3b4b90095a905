"""Each command of a shell session prints the lines that follow it."""

import os
import re
import subprocess

from pages import BUILD, for_each, skip_without_its_formats


@for_each("console")
def test_it_prints_what_it_shows(block):
    skip_without_its_formats(block)
    before, *commands = re.split(r"^\$ ", block.text, flags=re.MULTILINE)
    assert commands
    assert not before
    environment = os.environ | {"PATH": f"{BUILD / 'bin'}:{os.defpath}"}
    for command in commands:
        line, shown = command.split("\n", 1)
        done = subprocess.run(line, shell=True, capture_output=True, text=True, env=environment)
        assert (done.stdout + done.stderr).expandtabs() == shown, line
