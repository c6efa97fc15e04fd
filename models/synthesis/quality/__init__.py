"""How like real defects made ones are, and whether they are mere copies."""
