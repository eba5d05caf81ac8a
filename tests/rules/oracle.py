"""The dose rules once more, one trial at a time in plain Python, sharing no code with the package.

It takes the posterior summaries as given, so it checks the rules alone.
"""

from scipy.stats import beta

TIE, ALLOWANCE = 1e-12, 1e-9


def decide(design, cohorts, rows, above):
    """(action, dose). `cohorts` holds (level from 0, patients, DLTs); `above(c)` is P(p > c)."""
    doses, target, (_, high) = design["doses"], design["target"], design["interval"]
    select, limits, stop = design["select"], design["limits"], design["stop"]
    levels = range(len(doses))
    n = [sum(c[1] for c in cohorts if c[0] == d) for d in levels]
    y = [sum(c[2] for c in cohorts if c[0] == d) for d in levels]
    current, last_n, last_y = cohorts[-1]

    safe = []
    for d in levels:
        if limits["overdose"] and rows[d]["p_over"] > limits["overdose"]:
            break
        risk = beta.sf(high, 1 + y[d], 1 + n[d] - y[d])
        if limits["eliminate"] and n[d] >= 2 and risk > limits["eliminate"]:
            break
        safe.append(d)
    if not safe or (stop["too_toxic"] and above(target)[0] > stop["too_toxic"]):
        return "stop", None

    base = current if limits["relative_to"] == "current" else max(d for d in levels if n[d])
    tops = [len(doses) - 1]
    if limits["max_step_up"]:
        tops.append(base + limits["max_step_up"])
    for rule in limits["max_fold"] or []:
        if doses[base] >= rule.get("from_dose", 0) and sum(y) >= rule.get("from_dlts", 0):
            most = doses[base] * rule["fold"] * (1 + ALLOWANCE)
            tops.append(max(d for d in levels if doses[d] <= most or (d == base + 1 and n[d])))
    holds = [
        limits["coherent"] and last_y / last_n >= target,
        limits["min_complete"] and n[current] < limits["min_complete"],
        limits["hold_above"] and rows[current]["p_over"] >= limits["hold_above"],
    ]
    top = min(*tops, current) if any(holds) else min(tops)
    bottom = current - limits["max_step_down"] if limits["max_step_down"] else 0
    under = [d for d in safe if d <= top]
    eligible = [d for d in under if d >= bottom] or under[-1:]

    def score(d):
        if select["rule"] == "closest":
            return -abs(rows[d]["estimate"] - target)
        if select["rule"] == "interval":
            return rows[d]["p_target"]
        if select["rule"] == "highest":
            return d
        tails = [1, *(above(cut)[d] for cut in select["cuts"]), 0]
        return -sum(loss * (tails[i] - tails[i + 1]) for i, loss in enumerate(select["losses"]))

    def best(among):
        tied = [d for d in among if score(d) >= max(map(score, among)) - TIE]
        return max((d for d in tied if rows[d]["mean"] < target), default=min(tied))

    chosen = best(eligible)
    if best([*eligible, *(d for d in safe if d > top)]) == chosen:
        for table in stop["enough"]:
            has = {"patients": sum(n), "dlts": sum(y), "p_target": rows[chosen]["p_target"]}
            has["patients_at_dose"] = n[chosen]
            if n[chosen] and all(has[key] >= needed for key, needed in table.items()):
                return "stop", doses[chosen]
    if sum(n) >= stop["max_patients"]:
        tried = [d for d in safe if n[d] >= 3] or [d for d in safe if n[d]]
        among = {"tried": tried, "any": safe, "next": [chosen]}[select["final"]]
        return "stop", doses[best(among)] if among else None
    move = "stay" if chosen == current else "escalate" if chosen > current else "de-escalate"
    return move, doses[chosen]
