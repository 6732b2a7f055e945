import click

from evalstore.report.builders.stored import describe
from evalstore.store.frames import MAX_FILE


@click.command(hidden=True)
@click.argument("file")
def textconv(file: str) -> None:
    """Print one stored file as text. Git calls this for `git diff`, `git show` and `git log -p`."""
    with open(file, "rb") as stream:
        data = stream.read(MAX_FILE + 1)
    click.echo("\n".join(describe(data)).encode())
