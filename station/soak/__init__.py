"""The station under a seeded mix of faults, with every answer judged against the truth."""
