"""The machinery of the models that are fitted by importance sampling."""
