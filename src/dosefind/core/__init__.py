"""What every layer shares: doses, patients, trial states, errors, settings and wording."""
