"""The evidence by dose, from which a team chooses the doses to carry forward."""
