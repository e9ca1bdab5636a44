"""What is kept on disk: saved models, history and verdicts."""
