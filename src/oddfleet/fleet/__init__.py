"""The main job: baseline, schemes, rehearsal, reasons."""
