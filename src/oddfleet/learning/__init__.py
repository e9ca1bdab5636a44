"""Learning that all three jobs share: boosting, spreading, verdicts and flag calibration."""
