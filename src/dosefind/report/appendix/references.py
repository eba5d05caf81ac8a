"""The literature that an appendix cites."""

import re
from dataclasses import dataclass

_WORKS = (
    "Babb J, Rogatko A, Zacks S (1998). Cancer phase I clinical trials: efficient dose escalation "
    "with overdose control. Statistics in Medicine 17, 1103-1120.",
    "Cheung YK (2005). Coherence principles in dose-finding studies. Biometrika 92, 863-873.",
    "Cheung YK, Chappell R (2000). Sequential designs for phase I clinical trials with late-onset "
    "toxicities. Biometrics 56, 1177-1182.",
    "Lin R, Zhou Y, Yan F, Li D, Yuan Y (2020). BOIN12: Bayesian optimal interval phase I/II trial "
    "design for utility-based dose finding in immunotherapy and targeted therapies. JCO Precision "
    "Oncology 4, 1393-1402.",
    "Liu S, Yuan Y (2015). Bayesian optimal interval designs for phase I clinical trials. Journal "
    "of the Royal Statistical Society C 64, 507-523.",
    "Neuenschwander B, Branson M, Gsponer T (2008). Critical aspects of the Bayesian approach to "
    "phase I cancer trials. Statistics in Medicine 27, 2420-2439.",
    "O'Quigley J, Paoletti X, Maccario J (2002). Non-parametric optimal design in dose finding "
    "studies. Biostatistics 3, 51-56.",
    "O'Quigley J, Pepe M, Fisher L (1990). Continual reassessment method: a practical design for "
    "phase 1 clinical trials in cancer. Biometrics 46, 33-48.",
    "Simon R, Freidlin B, Rubinstein L, Arbuck SG, Collins J, Christian MC (1997). Accelerated "
    "titration designs for phase I clinical trials in oncology. Journal of the National Cancer "
    "Institute 89, 1138-1147.",
    "Storer BE (1989). Design and analysis of phase I clinical trials. Biometrics 45, 925-937.",
    "Thall PF, Cook JD (2004). Dose-finding based on efficacy-toxicity trade-offs. Biometrics 60, "
    "684-693.",
    "Wages NA, Tait C (2015). Seamless phase I/II adaptive design for oncology trials of "
    "molecularly targeted agents. Journal of Biopharmaceutical Statistics 25, 903-920.",
    "Yan F, Mandrekar SJ, Yuan Y (2017). Keyboard: a novel Bayesian toxicity probability interval "
    "design for phase I clinical trials. Clinical Cancer Research 23, 3994-4003.",
    "Yap C, Billingham LJ, Cheung YK, Craddock C, O'Quigley J (2017). Dose transition pathways: "
    "the missing link between complex dose-finding designs and simple decision-making. Clinical "
    "Cancer Research 23, 7440-7447.",
    "Yin G, Yuan Y (2009). Bayesian model averaging continual reassessment method in phase I "
    "clinical trials. Journal of the American Statistical Association 104, 954-968.",
)


@dataclass(frozen=True, kw_only=True, order=True)
class _Work:
    surnames: tuple[str, ...]
    year: str
    entry: str

    @classmethod
    def of(cls, entry: str) -> "_Work":
        """From `Liu S, Yuan Y (2015). ...`, or from `Liu (2015)` alone."""
        authors, year = re.split(r" \((\d{4})\)", entry, maxsplit=1)[:2]
        surnames = tuple(name.split()[0] for name in authors.split(", "))
        return cls(surnames=surnames, year=year, entry=entry)

    @property
    def key(self) -> tuple[str, str]:
        return self.surnames[0], self.year

    @property
    def in_text(self) -> str:
        names = self.surnames
        return (
            f"{names[0]} et al. {self.year}" if names[2:] else f"{' and '.join(names)} {self.year}"
        )


class References:
    """Collects what is cited, so that the list holds that and nothing else."""

    def __init__(self) -> None:
        self._known = {work.key: work for work in map(_Work.of, _WORKS)}
        self._cited: set[_Work] = set()

    def cite(self, *sources: str) -> str:
        """` (Liu and Yuan 2015)`. A source is a whole entry, or `Liu (2015)` for a known one."""
        given = (_Work.of(line) for source in sources for line in source.splitlines())
        works = dict.fromkeys(self._known.get(work.key, work) for work in given)
        self._cited.update(works)
        return f" ({'; '.join(work.in_text for work in works)})" if works else ""

    def entries(self) -> list[str]:
        return [work.entry for work in sorted(self._cited)]
