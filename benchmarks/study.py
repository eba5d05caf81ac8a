"""A study's commands, at the first meeting and at the fortieth. The patients are invented."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import dosefind
from benchmarks.harness import EXAMPLES, Row, command

MEETINGS = 40
DESIGNS = {"three averaged CRMs": "bma-crm", "BLRM, 15 doses": "neuenschwander-2008"}


def measure() -> Iterator[Row]:
    for name, example in DESIGNS.items():
        design = dosefind.load_design(EXAMPLES / example / "design.toml")
        design = design.changed(stop={"max_patients": 3 * MEETINGS + 3})
        with tempfile.TemporaryDirectory() as temporary:
            folder, listing = Path(temporary, "trial"), Path(temporary, "listing.csv")
            study, rows = dosefind.Study.start(folder, design), ["patient,cohort,dose,dlt"]
            dose = design.start
            for number in range(1, MEETINGS + 1):
                for patient in range(3):
                    dlt = patient == 0 and number > 3 and number % 4 > 0
                    rows.append(f"{number}-{patient},{number},{dose},{'yes' if dlt else 'no'}")
                listing.write_text("\n".join(rows) + "\n")
                if number in (1, MEETINGS):
                    work = f"dosefind study meet, {name}, meeting {number}"
                    yield command(work, "study", "meet", folder, listing, target=3)
                else:
                    study.meet(listing)
                dose = study.log().meetings[-1]["advice"]["dose"]
                study.decide(dose)
            work = f"dosefind study verify, {name}, {MEETINGS} meetings"
            yield command(work, "study", "verify", folder, target=5)
            yield command(f"dosefind study log, {name}", "study", "log", folder)
            report = Path(temporary, "report.docx")
            work = f"dosefind study report, {name}, in Word"
            yield command(work, "study", "report", folder, "--report", report)
