from __future__ import annotations

import click

from evalstore.baseline.project import Project
from evalstore.cli import COULD_NOT_RUN, complain
from evalstore.cli.common import json_option, say
from evalstore.errors import EvalstoreError
from evalstore.git.trees import WORK, Tree
from evalstore.maintenance.verifying import verify_store
from evalstore.model.text import count, listed, safe
from evalstore.report import json


@click.command(short_help="Check every stored file.")
@click.argument("revision", default=WORK)
@json_option
def verify(revision: str, format: str) -> None:
    """Check the files under .evalstore, in the working directory or in REVISION. Exits 2 on damage."""
    project = Project()
    tree: Tree = project.work if revision == WORK else project.require_tree(revision)
    project.config(tree)
    total = verify_store(project, tree)
    causes = [problem.cause for problem in total.problems]
    damage = EvalstoreError("\n".join(causes), "\n".join(dict.fromkeys(problem.remedy for problem in total.problems)))
    if format == "json":
        facts = {"ok": not causes, "runs": len(total.runs), "problems": causes, "leftovers": total.leftovers}
        say([json.dumps(facts | {"error": damage.as_data()} if causes else facts)])
    elif not causes:
        say([f"{count(len(total.runs), 'run')} checked, all sound."])
        if total.textless:
            say([f"note: The text of {count(len(total.textless), 'run')} is local or purged, which is not damage."])
        if total.leftovers:
            names = listed(map(safe, total.leftovers), len(total.leftovers), 5)
            say([f"note: Left by an interrupted recording, and safe to delete: {names}"])
    if causes:
        complain(damage)
        click.get_current_context().exit(COULD_NOT_RUN)
