"""The series job: windows, matrix profile, DTW, forecasts, hidden Markov models and events."""
