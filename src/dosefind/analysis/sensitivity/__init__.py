"""How much the advice rests on the prior, on the choice of model and on any one patient."""
