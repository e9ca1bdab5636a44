"""The temporal network, pretrained on simulated fleets by the scripts in training/."""
