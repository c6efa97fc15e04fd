"""Labelled data sets as users have them."""
