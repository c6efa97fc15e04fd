"""The `[records]` table of the wiring."""

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from imaging.settings import Settings


class RecordSettings(Settings):
    keep_passes: NonNegativeInt = 200
    """So many of the newest ordinary passes keep their frames."""
    sample_every: NonNegativeInt = 100
    """So does one older pass in this many. 0 keeps no sample."""
    image_days: PositiveFloat = 90.0
    """Older images are removed. Only days on which cycles ran count."""
    max_image_gb: NonNegativeFloat = 100.0
    """Past this, the oldest frames go. Crops may fill a quarter of it."""
    min_free_gb: NonNegativeFloat = 1.0
    """Images give way so that this much stays free for records."""
    record_days: PositiveFloat = 730.0
    """Older records and alarms are removed, by the same count."""
    max_records: PositiveInt = 10_000_000
    """Past this, the oldest go."""
    max_log_entries: PositiveInt = 100_000
    """Of each action in the audit trail, and of each alarm. Past this, its oldest go."""
    queue_mb: PositiveFloat = 100.0
    """For frames that wait for the disk. It should hold two cycles' worth."""
