"""The classifiers that join likeness as labels grow: a linear model, a forest and boosted trees."""
