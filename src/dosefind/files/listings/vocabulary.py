"""What headers and cells speak of, when they are not ones that the reader knows by name."""

import re
from functools import cached_property, lru_cache

from dosefind.files.listings.cells import fold


@lru_cache(maxsize=4096)
def words_of(text: str) -> str:
    """`DoseGiven_mg` as `dose given mg`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", text[:300])
    return re.sub(r"[\W_]+", " ", fold(spaced).replace("%", " percent ")).strip()


class Stems:
    """Finds a word that begins with one of these. `$` ends a word, and `~` is an optional space.

    It is compiled when first used, since a clean listing needs few of the many.
    """

    def __init__(self, stems: str) -> None:
        self.pattern = r"\b(?:" + stems.replace("$", r"\b").replace("~", " ?") + ")"

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern)

    def search(self, text: str) -> re.Match[str] | None:
        return self.compiled.search(text)


DLT = Stems(r"\w*dlt|dose~limit|dosislimit|tdl$")
OF_THE_WINDOW = re.compile("eval|evl|assess|compl|clear|clos|pass|finish|review|window|period")
"""Beside DLT, these make a header one of follow-up or evaluability, and not of the outcome."""
_PERSON = (
    "age$|agegr|ageu$|sex|gender|race|ethnic|birth|brth|dob$|initials|country|region|city|province"
    "|post~code|zip|language|nationality|education|occupation|employ|marital|menopaus|insur|civil"
    "|(fe)?males?$|(wo)?men$|smok|tobacco|cigar|nicotin|pack~y|alcohol|weight|height|bmi|bsa|body"
    "|wt$|ht$|alter$|edad|et[aà]$|âge|leeftijd|geschlecht|geslacht|sesso|gewicht|poids|peso$|grö"
    "|taille|talla|raucher|fum[ae]|taba[ckq]|vap(e|ing)|religio|interpreter|travel|famil|carer"
)
_DISEASE = (
    "prior|previous|histor|baseline|at (entry|screening|enrol)|pre~treat|refractory|relapse|lines?$"
    "|past$(?! (d|week|cycle|window|the))|before (study|trial|entry|enrol)|na[iï]ve|involvement"
    "|symptom|organ$|frail|archiv"
    "|transplant|surgery|radiother|washout|vorther|vorbehand|previ[oa]|antérieur|pregress"
    "|ecog|performance|karnofsky|lansky|ps$|tumou?r|cancer|diagnos|patholog|histolog"
    "|disease|indication"
    "|metasta|mets$|measurable|subtype|tnm|ajcc|figo|gleason|child~pugh|nyha|allerg|comorbid|diabet"
    r"|\w{3,}(itis|emia|oma|pathy|ectomy|megaly|(?<!d)osis)$|hypertens|pregnan|asthma|ascites|copd"
    r"|hiv|h[bcp]v|mutat|biomarker|genotyp|[kn]ras|braf|brca|her2|pd~l1|msi$|tp53|cyp\d"
)
_MEASURED = (
    "blood|marrow|labs?$|laborat|creatinin|bilirubin|alt$|ast$|h(a?e)?moglobin|platelet|neutrophil"
    "|albumin|glucose|renal|hepatic|hb$|hgb|wbc$|anc$|plt|ldh|ggt|alp$|e?gfr|crcl|crp$|inr$|psa$"
    "|lipase|amylase|troponin|ferritin|magnesium|urea|tsh"
    "|cea$|sodium|potassium|calcium|lymphocyt|(u|iu|g|mg|ng|[mu]mol|10 9) [dm]?l$|ml min|mm~hg|ecg"
    "|qtc|lvef|[sd]bp$|pulse|sae|serious|adverse|t?e?aes?$"
)
_OTHER_ENDPOINTS = (
    "pk|pharmaco|cmax|auc|biops|sampl|respon(?!se of)|recist|bor$|efficacy|eff~fl|scan|imaging"
    "|lesion|best percent change|pchg|qo~l$|quality of life|questionnaire|optional"
)
_CARE = (
    "concomitant|con~med|premed|anti~(emet|biot|coag)|transfus|steroid|chemo|vaccin|consent|icf"
    "|rfic|screen(ing|ed) (date|on)|date of screening|quer(y|ies)|sdv|access|version|amend"
    "|data entry|(modified|updated|saved|created) (by|on|at|date)"
)
BACKGROUND = Stems("|".join((_PERSON, _DISEASE, _MEASURED, _OTHER_ENDPOINTS, _CARE)))
"""Headers of what cannot change a count: who the patient is, and what else was measured."""
ALWAYS_BACKGROUND = Stems("|".join((_PERSON, _DISEASE, _OTHER_ENDPOINTS)))
"""A laboratory test, an adverse event or consent can also decide who counts. These cannot."""
OF_AN_EVENT = Stems(
    _MEASURED + r"|(grade|gr|g) ?[3-5]$|dlt|uln$|related|\w{3,}(itis|a?emia|penia|pathy)$"
)
"""Words of a comment that tells of an adverse event."""
JUDGEMENT = Stems(r"complet|qualif|criteri|valid|stop|src$|committee|d(ay)? ?2\d$|partner|combin")
WHO_OR_WHERE = Stems(
    "site|cent(er|re)|hospital|investigator$|physician|entered|monitor"
    "|signed|by$|verified|nurse|coordinator|clinic$|institut|zentrum|centr[ou]|pi$|referr|year"
    "|batch|lot$|diary|stage|risk|score|distance|location|ward$|consultant|recruit"
)
"""Background too, unless the header also speaks of what matters, as `Treated at site` does."""
TRAITS = tuple(
    map(
        re.compile,
        (
            "[mfwh]|(fe)?male|(wo)?man",
            "single|married|divorced|widowed|separated|partnered",
            r"never|(former|ex|current|non|never)( smoker)?|smoker|unk\w*",
            r"(pos|neg)\w*|mut\w*|wt|wild ?type|(not )?detected|not tested|unk\w*",
        ),
    )
)
"""Values that show a column to be background: sex, marriage, smoking, or a test's result."""
DECISIVE = Stems(
    "tite$|withdr|replac|screen(ing)?~fail|discont|days? (since|from) (first|c1|start|base)"
    "|(weight|bsa) (based|adjusted)"
    "|related (sae|serious)|early (\\w+ )?progress|(previous|prior) (cohort|subject|patient|id$)"
)
"""With these, or a DLT, even a header such as `Consent withdrawn` is no background."""
COMMENT = Stems(
    "comment|notes?$|remark|narrative|free~text|bemerk|kommentar"
    "|anmerk|notiz|opmerk|coment|observaciones|remarque|(other|further|additional) info|memo$"
)
REMARKABLE = re.compile(
    "dlt|limit|valu|assessab|valor|auswert|window|period|count|substit|replac|never|^no[tn]|n.t$"
    "|drug|treat|^imp$|withdr|discont|^off|lost|died|death|drop|left|stop|^of$|/|only|now|current"
    "|missed|given|receiv|took|got|dosed|dosing|dispens|administ|actual|instead|former|previous"
    r"|transfer|moved|renumb|^old|^was$|still|same|aka|exampl|dummy|test|sample|demo|delet"
    r"|void|duplic|e\.g"
    "|supersed|train|error|ignor|disregard|enrol|enter|listed|intra|screen|fail|before|prior|exclu"
    "|pending|ongoing|early|provis|follow|await|far|confirm|plan|reserv|slot|open|propos|project"
    "|schedul|inelig|determin|qualif|insuffic|inadeq|complian|adheren|progress|incompl|^sf$|^n.?e$"
)
"""A comment without any of these says nothing that the reader would understand."""

OUTCOME = Stems(
    "tox(?!.*(gr|term))|adjudic|outcome|src$|committee|verdict|ruling"
    "|(investigator|sponsor|central) (assess|review|opinion)|limiting"
)
DECISION = Stems("decision|action|recommend|next|meeting|escalat")
"""Headers of what the committee made of a cohort, which follows from the data."""
GRADE = Stems(r"\w*toxgr|grade|ctcae|severity|g[1-5]$|worst|max")
REQUIRED = Stems(
    r"\w*eval|\w*evl|assessable|\w*compl(et|fl)|finish|clear|closed|passed|reached|elapsed|final"
    r"|dosed|treated|receiv|administ|given|took|taken|started|exposed|saf~fl|safety|per~protocol"
    r"|pp\w*fl|dds|determining|analys|population|includ|count(s|ed)$|eligib|valid|sufficient"
    "|adequate|usable|qualif|\\A(keep|use)\\Z|(day \\d+|visit|cycle).* done|(got|had) drug"
    "|dispensed|confirmed|auswertbar|observ|window|period"
)
"""Headers of flags that must be yes for a patient to count as free of DLT."""
EXCLUDING = Stems(
    r"not$|non~(eval|compl|assess|dos|treat)|un(eval|treat|dos)|in(eval|compl|elig|suff)"
    r"|ne$|never|pending|ongoing|await|open$"
    "|still|in~(follow|window|progress|observ|dlt)|under$|withdr|replac|exclu|discont|drop|fail"
    "|lost|early~(term|with|disc|exit|stop|end)|off$|delet|void|cancel|duplicate|censor"
    "|missed|reduc|modif|interrupt|back~fill"
    "|struck|omit|error|outstanding|remaining"
)
"""Headers of flags that must be no."""
STATUS = re.compile(
    r"((patient|subject|participant|pt|study|trial|treatment|current|enroll?ment|evaluation|review"
    r"|follow up|cycle|window|period|observation|assessment|cohort|end of|eos|eot|on|dlt|\d) ?)*"
    r"(status|situaci[oó]n|statut|estado|stato|stand|[eé]tat|state|disposition|stt"
    r"|screening (outcome|result))( \w+)?"
    r"|dsdecod|dsterm|dcs?t?reas"
    r"|(?!.*(screening|referr|entry|enrol|visit|admi)).*\breason\b.*"
)
DOSE = Stems(r"(ex|a|cum)?dos(e|is|age|ing|$)|amount|strength|level$|dl$|administered")
EXPOSURE = Stems(
    "complian|adheren|intensity|rdi$|doses$|percent.*dos|dos.*percent|cum.*dos|dosing days"
    "|days (dosed|of dosing)|tablets|capsules|infusions|cycles"
)
CODE = Stems(r"level|dl$|code|index|step|rank|group|dosen$|trt\w*n$|no$|number")
SCHEDULE_HEADER = Stems(
    r"schedul|regimen|freq|\w*dosfrq|interval|route|exroute|formulation|schema"
    r"|(doses|times) (per|a) day|\A(administration|dosing)\Z"
)
ARM_HEADER = Stems(
    r"(act)?arm|part$|apart|phase|stud(y|yid)( id| name| no| number)?\Z|trial\Z|substudy|module"
    r"|strat(um|a)|(\A|(treatment|trt|dos\w+|study|random\w+) )(group|grp)|track$|trt(\d\d)?[ap]?$"
    r"|(\A|(study|actual|planned|assigned) )(treatment|drug)( name| label| for period \d+)?\Z"
    r"|agent|combin|combo|partner|mono(therapy)?$|fed$|fast(ed|ing)|food|bras$|cohort type"
    r"|segment|\A(population|therapy)\Z"
    r"|protocol( id| no| number)?\Z"
)
TIME = Stems(
    r"days?$|\w*dur|weeks?$|wks?$|months?$|hours?$|time|follow|fup?$|observ|exposure|elapsed"
    r"|on~study|ady$|tage$|jours$|dias$"
)
END_DATE = Stems(
    r"last|latest|end|off$|stop|discont|withdr|death|died|dth|lost|cut|dco|extract|snapshot"
    r"|as~of|until"
    r"|through|assess|review|follow|eo[st]|trtedt|lst|rf\w*endtc|complet"
)
END_OF_TREATMENT = Stems(
    r"eot|trtedt|rfxendtc|exendtc|(last|final) (dose|infusion|treat)|discontinu|off treat"
    r"|(end|stop)\w* (of )?(treat|dos|drug)|(treatment|dosing|drug) (end|stop)"
)
DEATH = Stems("dth|death|died")
CALLS_ATTENTION = re.compile(r"(flag(ged)?|alert|attention|warning|issues?|check|mark)")
"""Under such a header, a mark is no trait, however many patients have it."""
VISIT = Stems(r"a?visit|week|cycle|time~point|day$|folder|instance|event name|assessment")
IDENTIFIER = Stems(r"\w*id$|no$|nr$|num|code$|record|mrn|subj|patient|participant|case|ref")
RUNNING = Stems("cum|running|to~date|so~far|accumul|kumul")


def is_background(words: str) -> bool:
    return bool(BACKGROUND.search(words) or WHO_OR_WHERE.search(words))


_SCHEDULES = {
    "once daily": r"q ?d|o ?d|q24h|once (a |per )?da(il)?y|(?<!twice )(?<!times )daily|1x daily",
    "twice daily": r"b ?i ?d|bd|q12h|twice (a |per )?da(il)?y|2x daily",
    "three times daily": r"t ?i ?d|tds|q8h",
    "weekly": r"q1?w|(once )?weekly",
}
_OTHER_SCHEDULE = Stems(
    r"q\d+[hdw]$|q[io]d$|[bt]iw$|(twice|bi)~weekly|every (other|\d+) \w+|continuous|intermittent"
    r"|\d+ ?(d|days?|w|weeks?)? ?on \d+ ?(d|days?|w|weeks?)? ?off"
)
_DAYS_OF_A_CYCLE = re.compile(
    r"(3|4|5)/7|(5|7|14|21)/(14|21|28)|d(ays?)? ?1( ?[-–,&+] ?d?\d+)+( .*)?"
)
_ARM = Stems(
    r"(arm|part|schedule|regimen|module) ([a-z]|\d+[a-z]?|i+)$|mono(therapy)?$|combination$|combo$"
    "|escalation$|expansion$|alone$|single agent|fed$|fasted$|placebo$"
)


@lru_cache(maxsize=4096)
def arm_of(text: str) -> str:
    """The arm, part or schedule that a cell names, in one spelling. Blank if it names none."""
    if _DAYS_OF_A_CYCLE.fullmatch(fold(text)):
        return fold(text)
    words = words_of(text).replace("total daily", "")
    found = [match[0] for match in _ARM.compiled.finditer(words)]
    if other := _OTHER_SCHEDULE.search(words):
        return " ".join([*found, other[0]])
    found += [name for name, forms in _SCHEDULES.items() if re.search(rf"\b({forms})\b", words)]
    return " ".join(found)
