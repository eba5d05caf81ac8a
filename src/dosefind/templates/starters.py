"""The templates by name, as text or written into a new trial folder."""

from importlib.resources import files
from os import PathLike
from pathlib import Path

from dosefind.core.errors import InputError, refuse

TEMPLATES = {
    "crm": "The continual reassessment method, with one skeleton.",
    "bma-crm": "The CRM averaged over several skeletons.",
    "blrm": "The two-parameter logistic model, with overdose control.",
    "tite-crm": "The CRM for late toxicity, which uses patients still in follow-up.",
    "first-in-human": "Accelerated titration, then a BLRM of grades, with backfill.",
    "efficacy": "Dose optimisation: a BLRM beside response curves of several shapes.",
    "boin": "The Bayesian optimal interval design, which needs no model.",
}
FILES = ("design.toml", "patients.csv", "scenarios.csv")


def template_files(name: str) -> dict[str, str]:
    """The text of each of a template's files. Its patient sheet has headers and no patients."""
    if not isinstance(name, str) or name not in TEMPLATES:
        raise InputError(f"template: there is no {name!r}. Choose from {', '.join(TEMPLATES)}.")
    folder = files("dosefind.templates") / name
    return {file: (folder / file).read_text("utf-8") for file in FILES}


def write_template(name: str, folder: str | PathLike[str]) -> list[Path]:
    """Write a template's files into the folder, or none of them if any is there already."""
    texts = {Path(folder, file): text for file, text in template_files(name).items()}
    written: list[Path] = []
    try:
        refuse(
            [
                f"{path} exists already, so nothing was written. Choose another folder."
                for path in texts
                if path.exists() or path.is_symlink()
            ]
        )
        Path(folder).mkdir(parents=True, exist_ok=True)
        for path, text in texts.items():
            with path.open("x", encoding="utf-8") as file:
                written.append(path)
                file.write(text)
    except OSError as error:
        for path in written:
            path.unlink()
        raise InputError(
            f"{folder} cannot be used as a folder: {error.strerror}. Choose another."
        ) from None
    return written
