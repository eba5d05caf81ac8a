"""`dosefind serve`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from dosefind.cli.options import DataFile
from dosefind.core.errors import InputError


def serve(
    design: Annotated[
        Path | None,
        Parameter(help="The design file (TOML), or a study's folder. Without one, an example."),
    ] = None,
    data: DataFile = None,
    /,
    *,
    port: Annotated[
        int | None,
        Parameter(metavar="N", help="By default 8050, or any free port if that is busy."),
    ] = None,
    no_browser: Annotated[
        bool, Parameter(help="Print the address without opening it.", show_default=False)
    ] = False,
    current: Annotated[
        str | None, Parameter(metavar="DOSE", help="The current dose, if the data do not say.")
    ] = None,
    as_of: Annotated[
        str | None, Parameter(metavar="DATE", help="Show the trial as it was on that date.")
    ] = None,
    sheet: Annotated[
        str | None, Parameter(metavar="NAME", help="The sheet to read in a workbook.")
    ] = None,
    events: Annotated[
        Path | None, Parameter(metavar="FILE", help="Adverse events, to join to DATA.")
    ] = None,
) -> None:
    """Open the web app, on this computer only. It writes only to a study's record."""
    try:
        import starlette, tomlkit, uvicorn, websockets  # noqa: E401, F401, I001
    except ImportError:
        raise InputError(
            'The web app needs the "app" extra. In a clone of dosefind, run: pip install ".[app]"'
        ) from None
    import sys
    import threading
    import webbrowser

    from dosefind.app.messages import Opening
    from dosefind.app.server import run

    def read_files() -> Opening:
        from dosefind.app.opening import opening

        return opening(design, data, current, as_of, sheet, events)

    def announce(address: str) -> None:
        print(f"dosefind is at {address} on this computer only. Ctrl+C stops it.", flush=True)
        if not no_browser and sys.stdout.isatty():
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    with suppress(KeyboardInterrupt):
        run(read_files, design.absolute() if design and design.is_dir() else None, port, announce)
