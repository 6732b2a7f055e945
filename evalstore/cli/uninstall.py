import click

from evalstore.cli.common import json_option, say
from evalstore.git.client import Git
from evalstore.integrations import installing
from evalstore.report.renderers import json


@click.command(short_help="Remove the Git hooks from this clone.")
@json_option
def uninstall(format: str) -> None:
    """Undo `install`, and put back any hooks that it had replaced. The config and the results stay."""
    messages = list(installing.uninstall(Git())) or ["No evalstore hook is installed here."]
    if format == "json":
        say([json.dumps({"messages": messages})])
    else:
        say(messages)
