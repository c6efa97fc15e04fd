"""Making training images of rare defects, and measuring whether they help."""
