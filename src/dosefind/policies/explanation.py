"""A model-based decision in words that a clinician can read."""

from collections.abc import Iterator

from dosefind.core.decisions import Conclusion, Status, Summaries
from dosefind.core.order import action
from dosefind.core.states import States
from dosefind.core.wording import count, percent, setting
from dosefind.policies.policy import Exclusion, Explanation, Policy, Trace
from dosefind.rules.choice import CLOSE, Select
from dosefind.rules.stopping import Stop, StopStatus

_MOVES = {"escalate": "Escalate to", "stay": "Stay at", "de-escalate": "De-escalate to"}


class Explainer:
    def __init__(
        self,
        policy: Policy,
        select: Select,
        stop: Stop,
        state: States,
        summaries: Summaries,
        trace: Trace,
    ) -> None:
        self._policy, self._select, self._stop = policy, select, stop
        self._state, self._summaries, self._trace = state, summaries, trace
        self._plan, self._ladder = policy.plan, policy.ladder
        self._row, self._status = int(trace.decisions.dose[0]), trace.decisions.status[0]
        self._exclusions = policy.excluded(state, summaries, trace)
        if self._status == Status.TOO_TOXIC and stop.too_toxic:
            toxic = Exclusion("too_toxic", stop.too_toxic.reason(self._plan, summaries))
            for found in self._exclusions:
                if "unplanned" not in dict(found):
                    found.append(toxic)

    def explanation(self) -> Explanation:
        stops = (*self._stops(), *self._policy.full_status(self._state))
        return Explanation(
            reason=" ".join(self._reason()), exclusions=self._exclusions, stops=stops
        )

    def _reason(self) -> Iterator[str]:
        ladder, row, status = self._ladder, self._row, self._status
        if status == Status.START:
            yield self._policy.start_in_words()
        elif status == Status.TOO_TOXIC and (rule := self._stop.too_toxic):
            yield f"Stop with no dose: {rule.reason(self._plan, self._summaries)},"
            yield f"and the limit is {setting(rule.probability)}."
        elif status == Status.NONE_SAFE:
            lowest = self._exclusions[ladder.bottom[0]][0]
            yield f"Stop with no dose, as every dose is barred: {lowest.reason}."
        elif row < 0:
            whole = self._policy.whole
            yield f"Stop with no dose: the {whole} is full, and every dose given is barred."
        elif status == Status.CONTINUE:
            move = _MOVES[action(ladder, int(self._state.last_dose[0]), row)]
            if self._trace.eligible.sum() == 1:
                yield f"{move} {ladder.labels[row]}, the only dose that the rules allow."
            else:
                yield f"{move} {ladder.labels[row]}: of the doses that the rules allow,"
                yield f"{self._select.merit(row, self._plan, self._summaries)}."
            yield from self._policy.untested_in_words(self._state)
            yield from self._other_doses(row)
        else:
            yield from self._selection(row)

    def _other_doses(self, chosen: int) -> Iterator[str]:
        """The doses that a committee will ask about: one that the trial leaves for a lower, a close
        runner-up, the first above that is barred, and one below from which a floor holds it up."""
        ladder, current = self._ladder, int(self._state.last_dose[0])
        score = self._select.score(self._plan, self._summaries)[:, 0]
        rivals = [row for row in range(len(ladder)) if not self._exclusions[row] and row != chosen]
        falls = not ladder.at_most[current, chosen]
        roles = {current: ", the current dose,"} if falls else {}
        if rivals and score[chosen] - score[rivals].max() <= CLOSE:
            runner_up = rivals[int(score[rivals].argmax())]
            also = "the current dose and " if runner_up == current else ""
            roles[runner_up] = f", {also}a close runner-up,"
        planned = ladder.planned.nonzero()[0].tolist()
        higher = [row for row in planned if row != chosen and ladder.at_most[chosen, row]]
        if falls:  # On the way down, only the next one up is of interest.
            higher = [row for row in higher if ladder.at_most[higher, row].sum() == 1]
        floors = {limit.key for limit in self._policy.limits if limit.stage == "floor"}
        under = [low for low, high in ladder.steps if high == chosen and self._exclusions[low]]
        barred_above = [row for row in higher if self._exclusions[row]]
        held_up = [row for row in under if {each.key for each in self._exclusions[row]} <= floors]
        for row in (*barred_above[:1], *[row for row in held_up if score[row] > score[chosen]][:1]):
            roles.setdefault(row, "")
        for row, role in roles.items():
            if self._exclusions[row]:
                reasons = "; and ".join(exclusion.reason for exclusion in self._exclusions[row])
                yield f"{ladder.labels[row]}{role} is barred: {reasons}."
            else:
                risks = [limit.allowance(row, self._summaries) for limit in self._policy.limits]
                within = "".join(f" ({risk})" for risk in risks if risk)
                standing = self._select.standing(row, self._plan, self._summaries)
                yield f"{ladder.labels[row]}{role} is still allowed{within}, but {standing}."

    def _selection(self, row: int) -> Iterator[str]:
        plan, select, known = self._plan, self._select, int(self._state.evaluated[row, 0])
        yield f"Stop and select {self._ladder.labels[row]}:"
        among = "that the rules allow"
        if self._status == Status.ENOUGH:
            met = next(stop for stop in self._stops() if stop.key == "enough" and stop.met)
            yield f"there is enough evidence, with {met.present}."
        else:
            yield f"{self._policy.full_in_words(self._state)}."
            finals = {"tried": "that were given and are not barred", "any": "that are not barred"}
            among = finals.get(select.final, among)
            if select.final == "tried" and known >= select.well_tried > 1:
                among = f"that have at least {select.well_tried} known outcomes and are not barred"
            elif select.final == "tried" and known and self._some_dose_has_no_outcome:
                among = "that have a known outcome and are not barred"
        yield f"Of the doses {among}, {select.merit(row, plan, self._summaries)}."
        conclusion = self._trace.decisions.conclusion[0]
        if conclusion == Conclusion.NOT_REACHED:
            mean = percent(self._summaries.mean[row, 0], near=[plan.interval[0]])
            yield f"The MTD was not reached: its posterior mean DLT rate ({mean}) is under the"
            yield "target interval, and no DLT was seen above it."
        elif conclusion == Conclusion.NOT_ESTABLISHED:
            yield f"It is not established as the MTD: it has {count(known, 'known outcome')},"
            yield f"and that takes {select.min_patients}."

    @property
    def _some_dose_has_no_outcome(self) -> bool:
        return bool(((self._state.given > 0) & (self._state.evaluated == 0)).any())

    def _stops(self) -> Iterator[StopStatus]:
        plan, state, summaries, trace = self._plan, self._state, self._summaries, self._trace
        if rule := self._stop.too_toxic:
            met = bool(self._status == Status.TOO_TOXIC)
            yield StopStatus("too_toxic", rule.clause(plan).text, rule.reason(plan, summaries), met)
        for enough in self._stop.enough:
            present, met = "no dose is chosen", False
            if trace.chosen[0] >= 0 and self._status not in (Status.START, Status.TOO_TOXIC):
                present = enough.present(plan, state, summaries, trace.chosen)
                met = bool(enough.slack(plan, state, summaries, trace.chosen)[0] >= trace.caution)
                if met and trace.held_down[0]:
                    hold = "an escalation limit prevents a higher dose"
                    if plan.efficacy and plan.efficacy.explore:
                        hold += ", or another dose looks better"
                    present, met = f"{present}; but {hold}", False
            yield StopStatus("enough", enough.clause(plan).text, present, met)
