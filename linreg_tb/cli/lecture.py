import click


@click.command("lecture")
def command() -> None:
    """List the walkthroughs, or present one."""
