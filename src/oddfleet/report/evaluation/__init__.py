"""The page of an evaluation."""

from oddfleet.report.evaluation.page import evaluation_page, lead_of, sections_of

__all__ = ["evaluation_page", "lead_of", "sections_of"]
