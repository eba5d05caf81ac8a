"""Models of the response rate: the [[efficacy.model]] tables. They are fitted apart from DLTs."""
