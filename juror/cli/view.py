"""``juror view``."""

from typing import Annotated

from typer import Option, Typer

from juror.cli import options


def register(app: Typer) -> None:
    app.command()(view)


def view(
    port: Annotated[int, Option(min=0, max=65535, help="On 127.0.0.1; 0 takes a free one.")] = 8722,
    no_open: Annotated[bool, Option("--no-open", help="Only print the address.")] = False,
    labelled_by: Annotated[
        str | None,
        Option(metavar="NAME", help="The name on your reviews. [default: your login name]"),
    ] = None,
    db: options.Db = None,
) -> None:
    """Follow studies in a browser, read their trials and review them."""
    import getpass
    import threading
    import webbrowser

    from juror.cli.output import note
    from juror.settings import load_settings
    from juror.viewer.app import Viewer
    from juror.viewer.server import address_of, listen, serve

    viewer = Viewer(load_settings(db=db).db, labelled_by or getpass.getuser())
    waiting = "" if viewer.open_store() else ", which does not exist yet"
    with listen(port) as listener:
        note(f"Showing {viewer.db}{waiting}. Ctrl-C ends the viewer, and no study.")
        print(address := address_of(listener), flush=True)
        if not no_open:  # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        serve(viewer.app(), listener)
