"""In-process invocation of the command line."""

import json

import pytest
from typer.testing import CliRunner

from factpath.app.cli import app


def invoke_command(*arguments):
    """Run a command and return its standard output. With `--json`, return the parsed output, and fail on NaN."""
    output = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout
    return json.loads(output, parse_constant=pytest.fail) if "--json" in arguments else output
