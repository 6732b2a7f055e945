import click

from evalstore.baseline.project import Project
from evalstore.cli import COULD_NOT_RUN, complain
from evalstore.cli.common import json_option, say
from evalstore.git import WORK
from evalstore.git.trees import Tree
from evalstore.maintenance.verifying import verify_store
from evalstore.report.builders import verify as shown
from evalstore.report.renderers import json


@click.command(short_help="Check every stored file.")
@click.argument("revision", default=WORK)
@json_option
def verify(revision: str, format: str) -> None:
    """Check the files under .evalstore, in the working directory or in REVISION. Exits 2 on damage."""
    project = Project()
    tree: Tree = project.work if revision == WORK else project.require_tree(revision)
    project.config(tree)
    audit = verify_store(project, tree)
    if format == "json":
        say([json.dumps(shown.data(audit))])
    elif not audit.problems:
        say(shown.sound_lines(audit))
    if audit.problems:
        complain(shown.damage(audit))
        click.get_current_context().exit(COULD_NOT_RUN)
