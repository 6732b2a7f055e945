import click

from evalstore.cli.common import json_option, say
from evalstore.git.client import Git
from evalstore.integrations import installing
from evalstore.report.renderers import json


@click.command(short_help="Install the Git hooks in this clone.")
@click.option("--server", is_flag=True, help="Install the pre-receive hook. A bare repository gets it anyway.")
@json_option
def install(*, server: bool, format: str) -> None:
    """Install the pre-commit and pre-push hooks, and make `git diff` print result files as text.

    Hooks that are already there keep working.
    """
    git = Git()
    on_server = server or not git.has_worktree
    hooks = installing.SERVER_HOOKS if on_server else installing.LOCAL_HOOKS
    messages = list(installing.install(git, hooks))
    if format == "json":
        say([json.dumps({"hooks": hooks, "messages": messages})])
    else:
        say(messages)
