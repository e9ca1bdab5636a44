"""An update's workflow: feed checks, the watch, the ledger and drift."""
