"""Takes each group through a backend, and adds the verdicts up into a run's results."""
