import os

from hypothesis import settings

from station.link.priority import KEEP_PRIORITY

os.environ[KEEP_PRIORITY] = "1"  # or a command that a test runs would starve all the tests after it

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
