"""Statistics of an impression log: user behaviour, calibration, the A/B test and the forecast check."""
