"""How good is a method on the user's own labels? Cross-validation, metrics and the published comparisons.

Everything here works on a plain matrix, such as that of `features.ratios.panel_features`:

    trial = make_trial(features, labels, id_keys(panel.entities, seed))  # validation.py; print `trial.notes`
    result = cross_validate(trial, method)                               # any method: see `validation.Method`
    result.metrics(), result.curves()                                    # polars frames
    compare(trial, {"default": method, "published": published_method()}) # comparisons.py, methods.py

`comparisons.py` also has the paper's tables (selectors, classifiers, approaches, thresholds), `stability.py` its
bootstrap, and `importance.py` importance by feature and by hypothesis. Each cross-validation fits a method
folds x repeats times, so give the long comparisons a trial with fewer repeats.
"""
