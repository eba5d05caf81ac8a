"""A document as the content of a file, and that file saved."""

from os import PathLike
from pathlib import Path

from dosefind.core.errors import InputError
from dosefind.files.writing import check_output, write_file
from dosefind.report.document import Document

REPORTS = (".html", ".docx")
TABLES = (".csv", ".xlsx")


def to_bytes(document: Document, suffix: str, *, table: str | None = None) -> bytes:
    """The content of a file with that ending. Nothing touches the disk."""
    if suffix in REPORTS and table is not None:
        raise InputError(f"table: a {suffix} report holds every table. Write a .csv or .xlsx file.")
    if suffix == ".html":
        from dosefind.report.render.html import to_html

        return to_html(document).encode()
    if suffix == ".docx":
        from dosefind.report.render.word import to_word

        return to_word(document)

    from dosefind.report.render.sheets import to_csv, to_excel

    if suffix == ".csv":
        return to_csv(document.table(table))
    if suffix == ".xlsx":
        return to_excel(document.tables().values() if table is None else [document.table(table)])
    raise InputError(f"{suffix!r} is no report format. Choose from {', '.join(REPORTS + TABLES)}.")


def save(document: Document, path: str | PathLike[str], *, table: str | None = None) -> None:
    """Write the document in the format that the path's ending names, but never over an input."""
    target = check_output(
        path,
        suffixes=REPORTS + TABLES,
        inputs=[Path(source.name) for source in document.inputs()],
        checksums=[source.sha256 for source in document.inputs() if source.sha256],
    )
    suffix = target.suffix.lower()
    content = to_bytes(document, suffix, table=table)
    # `--report patients.csv`, with the report's own name forgotten, must not cost the listing.
    if suffix in TABLES and target.exists() and target.stat().st_size:
        from dosefind.report.render.sheets import is_earlier_export

        if not is_earlier_export(target, content):
            raise InputError(
                f"{target} holds something other than an earlier export of these tables, so it is "
                "left as it is. Choose another name, or delete it first."
            )
    write_file(target, content)
