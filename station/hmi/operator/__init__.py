"""The operator's pages: the line, its history and its trends."""
