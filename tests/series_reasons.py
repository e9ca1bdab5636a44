"""Holds the words of each reason against the readings and the expected line that the report plots."""

import re

import numpy as np

NUMBER = r"(-?[\d,]*\.?\d+(?:e[-+]\d+)?)"


def said(pattern, reason):
    found = re.search(pattern.replace("#", NUMBER), reason)
    return found and found.groups()


def near(text, values):
    """Is the text one of the values, to its last digit?"""
    number = float(text.replace(",", ""))
    return np.any(
        np.abs(number - np.asarray(values)) <= 0.51 * 10.0 ** -len(text.partition(".")[2]) + 1e-5 * abs(number)
    )


def contradicted(result):
    """The reasons that the readings do not bear out."""
    series, wrong = result._series, []
    step_of = dict(zip(series.rows.times, series.steps, strict=True))
    for event in result.events.to_dicts():
        number, start, stop = (
            series.rows.names.index(event["channel"]),
            step_of[event["start"]],
            step_of[event["end"]] + 1,
        )
        if not holds(event["reason"], series.readings[number], result._expected[number], start, stop):
            wrong.append(event["reason"])
    return wrong


def holds(reason, readings, line, start, stop):
    present = ~np.isnan(readings[start:stop])
    own, due = readings[start:stop][present], line[start:stop][present]
    checks = [np.isfinite(due).all()]
    if found := said(r"for # readings", reason):
        checks.append(near(found[0], len(own)))
    if found := said(r"reads # where about # was", reason):
        checks += [near(found[0], own), near(found[1], due), found[0] != found[1]]
    if found := said(r"outside the usual # to #", reason):
        low, high = (float(text.replace(",", "")) for text in found)
        checks.append(not low < float(said("reads #", reason)[0].replace(",", "")) < high)
    if found := said(r"averages # for .* about # was", reason):
        checks += [near(found[0], own.mean()), np.mean((own > due) == (own.mean() > due.mean())) > 0.5]
    if found := said(r"stuck at #", reason):
        checks += [near(found[0], np.median(own)), np.ptp(own) <= 1e-3 * np.nanstd(readings)]
    if found := said(r"moves # a step, not #", reason):
        moves, usual = (float(text.replace(",", "")) for text in found)
        checks += [near(found[0], np.abs(np.diff(own)).mean()), ("jumpier" in reason) == (moves > usual)]
    if found := said(r"from about # to #,", reason):
        before, after = (float(text.replace(",", "")) for text in found)
        lasting = said("for some #", reason)
        later = readings[stop:][: int(lasting[0].replace(",", "")) if lasting else None]
        checks += [("rises" in reason) == (after > before), abs(np.nanmedian(later) - after) < abs(after - before) / 2]
        checks.append(np.abs(own - due).max() < 4 * abs(after - before))
    return all(checks)
