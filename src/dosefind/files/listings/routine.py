"""Which comments are harmless. Any other, beside a "no DLT", is a question.

No list could hold every way to say that a patient left, or was ill, or missed doses. So a comment
that so much as names a time, the drug, an event or the patient must be known to be routine: each
phrase has a subject that cannot matter, or consists of plain words alone. One that names none of
these passes, since a user who is asked about every note would ignore the whole column.
`concerns` is asked first, and can object to either.
"""

import re

from dosefind.files.listings.concerns import (
    DRUG,
    MILD,
    UNRELATED,
    WORDS_OF_CONCERN,
    day_of,
    is_outside,
)
from dosefind.files.listings.vocabulary import OF_AN_EVENT, Stems, words_of

_GRAMMAR = (
    "a an the of at in on to for from by with as is are was were be been has have had he she his "
    "her they their this that it also very now again all both each any much per via re s "
    "x h hr hrs "
    "hour hours min mins minutes am pm one two three first second third last next new about"
)
_ALL_IS_WELL = (
    "well fine good great nicely excellent ok okay stable normal unremarkable uneventful nad ncs "
    "asymptomatic tolerated tolerating tolerates tolerance doing feels feeling felt going resolved "
    "recovered settled improved improving better benefit benefiting happy keen cheerful none nil "
    "nothing report reported observed occurred experienced note noted add satisfactory "
    "smoothly clinically clinical overall "
    "planned scheduled time schedule protocol continues continuing remains ongoing "
    "complete completed cleared finished evaluable fully eligible active fit within limits range"
)
_MILD_EVENTS = (
    "nausea fatigue tired tiredness headache itch itching pruritus alopecia constipation insomnia "
    "cough cold appetite taste dysgeusia dry mouth skin flushing hiccups bloating rash transient "
    "occasional intermittent some little"
)
_THE_CLINIC = (
    "patient pt subject participant study trial cohort site centre center clinic room bed ward "
    "unit local locally central seen visit visits appointment appointments attended attends done "
    "performed collected drawn redrawn repeated repeat booked rebooked rescheduled arranged sent "
    "shipped received returned provided checked verified reviewed approved agreed confirmed signed "
    "entered updated corrected filed uploaded documented recorded obtained requested enrolled "
    "recruited screened rescreened registered referred transferred morning afternoon evening "
    "monday tuesday wednesday thursday friday weekend late early remote remotely overnight "
    "outpatient lab labs blood bloods urine ecg ecgs ekg echo muga vitals vital signs "
    "exam physical "
    "eye results data pi dr doctor investigator nurse coordinator monitor cra sponsor src "
    "committee "
    "safety team meeting see file notes log version number id"
)
_ARRANGEMENTS = (
    "jan feb mar apr may jun jul aug sep sept oct nov dec january february march april june july "
    "august september october november december today yesterday date dates phone telephone video "
    "call called telehealth virtual person screening baseline triplicate fasting routine standard "
    "usual regular additional extra copy form forms page entry record records chart "
    "database system "
    "comment comments text words "
    "portal scanned stored frozen courier cleaned clean locked reconciled answered "
    "coded needed needs required request reminder reminded card leaflet instructions "
    "trained educated pharmacy accountability research registrar fellow consultant "
    "oncologist oncology radiology pathology slot allocated assigned order inclusion met waiver "
    "wife husband spouse partner daughter son mother father sister brother family carer friend "
    "accompanied attends comes came drives brings supportive motivated cooperative "
    "reliable pleasant "
    "pleased content comfortable independent mobile working walking eating sleeping energy mood "
    "spirits anxious nervous weight gained gain unchanged consistent acceptable adequate positive "
    "medical holter device arrived straightforward smooth really quite generally "
    "otherwise throughout"
)
PLAIN = frozenset(
    " ".join((_GRAMMAR, _ALL_IS_WELL, _MILD_EVENTS, _THE_CLINIC, _ARRANGEMENTS)).split()
)

_SUBJECTS = Stems(
    # Other endpoints, and their samples.
    r"pk$|pharmacok|pharmacod|biops|sampl|specimen|tubes?$|lab kit|tissue|archiv|ctdna"
    r"|ada$|h(a?e)?molys"
    r"|scans?$|imaging|ct$|mri$|pet$|recist|respon(se|der)|lesion|shrink|markers?$|psa$|[cp]r$|sd$"
    r"|stable disease|questionnaire|qo~l$|diary|photo|substudy|optional"
    # Paperwork and arrangements.
    r"|re~consent|icf$|consent(ed| form| sign)|sdv|e?crf|edc$|source|typo|signature|paperwork"
    r"|quer(y|ies)|amendment|letter|gp$|e~mail|address|post~code|insur|invoice|reimburs|expens"
    r"|travel|car$|traffic|taxi|transport|parking|hotel|accommodation|lives$|prefers"
    r"|interpreter|translat"
    r"|speak|language|(bank|public) holiday|sentinel|replacement (for|patient|subject)|replaces"
    r"|transferred from|referr|entered by|seen by|visit (was )?(out(side)? of window|moved"
    r"|rescheduled|brought)"
    # Who the patient is.
    r"|age$|aged$|years? old|birth|(fe)?male$|smok|alcohol|height|bmi$|ecog [01]$|religio|witness"
    r"|vegan|vegetarian|wheelchair|hearing|glasses|retired|works?$|occupation|moved house|vaccin"
    r"|(wife|husband|spouse|partner|mother|father|sister|brother) (has )?(died|passed|is ill)"
    r"|family history|platinum|refractory|na[iï]ve|relapsed after|contracepti|pregnancy test neg"
    r"|allerg(y|ic) to|pre~treated|lines? of|mutat|mutant|wild~type|[kn]ras|braf|brca|her2|egfr"
    r"|pd~l1|msi$|genotyp|histolog|port$|picc$|cannula|venous access|last year"
)
_CONDITIONS = Stems(
    r"mets$|metasta|cancer|tumou?r|\w*(carcin|sarc|melan|lymph)oma|nsclc|crc$|primary|stage"
    r"|diabet|hypertens|asthma|copd|arthritis|hypothyroid|chronic|long standing"
)
"""Harmless as background, and so only in a comment that names no day and no change."""
_CHANGE = Stems("new|found|progress|start|develop|onset|induced|related|due|caus")
_SAYINGS = re.compile(
    r"(no|nil|without)( (\w+|or)){0,3} (dlts?|dose limiting \w+|issues?|problems?|concerns?|\w*aes?"
    r"|complaints?|comments?|events?|toxicit\w+|deviations?|effects?|findings?|incidents?|changes?"
    r"|modifications?|reductions?|interruptions?|delays?|reactions?|symptoms?|missed doses"
    r"|doses missed)\b"
    r"|\b(not (\w+ )?(a )?dlt|dlt free|not (clinically )?significant|not applicable|n a)\b"
    r"|\b(all|every|full)( \w+){0,2} (doses?|infusions?|tablets|capsules)( (was|were))?"
    r"( (taken|given))?|\b(100|9\d|8\d) percent (complian\w+|adheren\w+|of (planned )?doses)"
    r"|\b(fully |good |full |excellent )(complian|adheren)\w+|\b(complian|adheren)\w+ (was )?"
    r"(good|(100|9\d|8\d) percent)|\b(missed|forgot|vomited|skipped) (only )?(1|2|one|two"
    r"|a|a single)"
    r" (\w+ )?doses?|\b(1|2|one|two) (\w+ )?doses? (missed|forgotten)"
    r"|\b(takes|taken|taking) (\w+ )?(with (food|water|meals?)|fasted|at night)"
    r"|\b(dose|infusion) (taken|given|started) \d+ (h|hours?|min\w*) (late|early)"
    r"|\b(still |continues |remains )on (treatment|therapy|drug)|\btolerat\w+ (\w+ )?(dose"
    r"|drug|treatment)"
    r"|\b(treatment|drug|dose|infusion) (was )?(well )?tolerated"
    r"|(?<!not )\b(completed?|cleared|finished|passed) (the )?(dlt )?(\w+ )?(window|period"
    r"|cycle 1|c1)"
    r"|\b(dlt )?(\w+ )?(window|period|cycle 1|c1) (was |is )?(completed?|cleared|finished|over)"
    r"|\b(dlt evaluable|evaluable for dlts?)|\b(took|taken|received|given)(?= (all|every|full)\b)"
    r"|\b(took|taken|received) 2[1-8] (of )?28 \w+"
    r"|\b\w{2,}(azole|formin|statin|olol|pril|sartan|dipine|oxine|setron|amol|farin|aban|parin"
    r"|sulin|pentin|pirin|profen|ramide|deine|phine|codone|tadine|izine|azepam|cillin|emetics?)\b"
    r"( \d+ ?mg)?|\b(dosed|treated|given|administered) (as planned|per protocol|on (time|schedule))"
    r"|\b(cycle 1|c1|first cycle) (was )?(uneventful|tolerated|well|went)|\bstill on study"
    r"|\bno (further )?(action|treatment|intervention) (was )?(needed|required|taken)"
)
"""Each says that all is well, in words that could otherwise say the opposite."""
_A_VISIT = re.compile(r"\b(c(ycle)? ?\d+ ?)?(day|d|week|wk) ?\d+\b")
_AT_A_VISIT = Stems(
    r"visit|blood|labs?$|ec?k?gs?$|echo|urine|vital|exam|resolved|recovered|settled"
)
_GRADED = Stems(r"(grade|gr|g) ?[3-5]$")
_MEDICINE = Stems(r"managed|treated with|controlled|responded|given|took")
_VERDICT = Stems(
    r"(no|not( \w+)? an?) dlts?$(?! (yet|so far|to date|until|eval|assess|data|form))"
    r"|unrelated|not (\w+ )?related"
)
_TO_COME = Stems("next|due$|booked|scheduled|planned for")
_JUST_BEGUN = Stems("(first|second|1st|2nd) (visit|week|appointment)s? (done|complet|finish)")
_OVER = Stems(r"resolved|recovered|settled|(done|performed|collected|repeated|updated)\Z")
"""With one of these, a short phrase may name one thing that is not known here."""
_CONSEQUENCE = Stems(
    r"stop(?!ped smoking)|held$|hold$|withh|interrupt|paus|suspend|halt|discontinu|left (the|study)"
    r"|(came|taken|went) off|off (study|trial)|quit|withdr(?!\w+ (\w+ ){0,3}(biops|optional|sampl))"
    r"|gave up|pulled|dropped|(too|un) ?(ill|well|sick|fit)|rechalleng|restart|resum"
    r"|permanent|cessation|ended|abroad|overseas|consent (was )?(refus|declin|not)|(refus"
    r"|declin)\w+ (to )?(re ?)?consent\Z"
)
"""Whatever its subject, a phrase with one of these tells that treatment did not go on."""
_BREAKS = re.compile(r"[;,.!] |[;\n]| [-–] | (?:and|but|then|so|because|however) ")


_OF_THE_COURSE = Stems(
    r"\d|days?$|weeks?$|wks?$|month|cycle|visit|since|after|until|before|early|yet$|still|longer"
    r"|expect|result|left$(?! hand)|leav|gone|went|came|back$|mov(e|ing)|lost|end$|cancel|custody"
    r"|incarcer|prison|unwell|ill$|sick|hospital|ward|pain|injur|resolv|recover"
    r"|(he|she|they|pts?)$|pa[tzc]i[eë]nt|subject|participa|study|trial|randomi|enrol|family"
    r"|training|test$|dummy|duplicate"
    # Death and withdrawal, in the languages of the headers that the reader knows.
    r"|verstorb|gestorb|d[eé]c[eé]d|d[eé]c[eè]s|fallec|mort|muert|overled|abbruch|abgebroch"
    r"|r[ei]tir|retrait|abandon|sorti"
)


def may_bear_on_the_count(text: str) -> bool:
    """Does it name a time, the drug, an event, the patient or the trial?"""
    signs = (_OF_THE_COURSE, DRUG, _CONSEQUENCE, OF_AN_EVENT, WORDS_OF_CONCERN)
    return "?" in text or any(sign.search(words_of(text)) for sign in signs)


def is_routine(text: str, window: float) -> bool:
    """`window` is in days."""
    if len(text) > 300 or "?" in text:
        return False
    if not re.search(r"[^\W\d]{2}", text):
        return re.fullmatch(r"[\d./-]{6,}|\d{3,}", text) is not None  # A date, or a reference.
    day = day_of(words_of(text))
    undated = day is None or day > window
    if (not undated and _TO_COME.search(words_of(text))) or _JUST_BEGUN.search(words_of(text)):
        return False  # It may be as far as the patient has come.
    judged = undated and _VERDICT.search(words_of(text)) is not None
    follows = False  # Does the phrase go on from one with a harmless subject?
    for phrase in map(words_of, _BREAKS.split(text)):
        if is_outside(phrase, window) or _has_harmless_subject(phrase, undated):
            follows = True
        elif not _is_plain(phrase):
            detail = judged or (follows and undated and _is_a_tail(phrase))
            if not detail or DRUG.search(phrase) or _CONSEQUENCE.search(phrase):
                return False
    return True


def _has_harmless_subject(phrase: str, undated: bool) -> bool:
    if _CONSEQUENCE.search(phrase):
        return False
    if MILD.search(phrase) or UNRELATED.search(phrase):
        return True  # The site has judged the event, and it is not of the gravest.
    if _CONDITIONS.search(phrase):
        return undated and not _CHANGE.search(phrase)
    timed = re.sub(r"(pre|post) ?dose", "", phrase)
    return bool(_SUBJECTS.search(phrase)) and not DRUG.search(timed.replace("taken", ""))


def _is_a_tail(phrase: str) -> bool:
    """A word or two, as in `Sample clotted, discarded`; or how a mild event was treated."""
    return phrase.count(" ") < 2 or bool(_MEDICINE.search(phrase))


def _is_plain(phrase: str) -> bool:
    rest = _SAYINGS.sub(" ", phrase)
    if rest != phrase or _AT_A_VISIT.search(phrase):
        rest = _A_VISIT.sub(" ", rest).replace("taken", " ")
    unknown = [word for word in rest.split() if word not in PLAIN and not word.isdecimal()]
    spare = _OVER.search(phrase) and not (DRUG.search(rest) or _CONSEQUENCE.search(rest))
    return len(unknown) <= bool(spare) and not (spare and _GRADED.search(phrase))
