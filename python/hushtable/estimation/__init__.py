"""From noisy measurements to a model. It needs no curator, and costs no privacy."""
