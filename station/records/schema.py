"""The tables. A migration is never edited once it has been released: append another. A blank line ends a statement."""

# Only the controller writes records.sqlite.
RECORDS = (
    """
    CREATE TABLE setups (
        id INTEGER PRIMARY KEY, recipe_digest TEXT NOT NULL, calibration TEXT, models TEXT NOT NULL,
        software TEXT NOT NULL, simulated INTEGER NOT NULL
    );

    -- Few of these occur, so any filter on them is a short list of ids, which an index can seek.
    CREATE TABLE outcomes (
        id INTEGER PRIMARY KEY, recipe_id INTEGER NOT NULL, revision INTEGER NOT NULL,
        verdict TEXT NOT NULL, reason TEXT, pose_source TEXT
    );

    CREATE INDEX outcomes_by_recipe ON outcomes (recipe_id, revision);

    CREATE TABLE cycles (
        id INTEGER PRIMARY KEY AUTOINCREMENT, time_us INTEGER NOT NULL, serial TEXT NOT NULL, request_id INTEGER,
        outcome_id INTEGER NOT NULL REFERENCES outcomes, setup_id INTEGER REFERENCES setups,
        score REAL, ms REAL, cycle_ms REAL NOT NULL,
        images TEXT NOT NULL, routine INTEGER NOT NULL, frame_count INTEGER NOT NULL,
        frame_bytes INTEGER NOT NULL DEFAULT 0, crop_bytes INTEGER NOT NULL DEFAULT 0
    );

    CREATE INDEX cycles_by_time ON cycles (time_us);

    CREATE INDEX cycles_by_serial ON cycles (serial, outcome_id, time_us);

    CREATE INDEX cycles_by_outcome ON cycles (outcome_id, time_us);

    CREATE INDEX frames_by_serial ON cycles (serial, outcome_id, time_us) WHERE frame_bytes > 0;

    CREATE INDEX frames_by_outcome ON cycles (outcome_id, time_us) WHERE frame_bytes > 0;

    CREATE INDEX frames_by_age ON cycles (id) WHERE frame_bytes > 0;

    CREATE INDEX routine_frames_by_age ON cycles (id) WHERE frame_bytes > 0 AND routine;

    CREATE INDEX crops_by_age ON cycles (id) WHERE crop_bytes > 0;

    CREATE INDEX cycles_pending ON cycles (id) WHERE images = 'pending';

    -- JSON, apart from `cycles` so that statistics scan narrow rows.
    CREATE TABLE details (id INTEGER PRIMARY KEY, result TEXT NOT NULL, overridden TEXT, takes TEXT NOT NULL);

    CREATE TABLE alarms (
        id INTEGER PRIMARY KEY, time_us INTEGER NOT NULL, code INTEGER NOT NULL, name TEXT NOT NULL,
        message TEXT NOT NULL
    );

    CREATE INDEX alarms_by_time ON alarms (time_us);

    CREATE TABLE storage (frame_bytes INTEGER NOT NULL, crop_bytes INTEGER NOT NULL, retention TEXT NOT NULL);

    INSERT INTO storage VALUES (0, 0, '{}');

    CREATE TRIGGER count_bytes AFTER UPDATE OF frame_bytes, crop_bytes ON cycles BEGIN
        UPDATE storage SET frame_bytes = frame_bytes + new.frame_bytes - old.frame_bytes,
            crop_bytes = crop_bytes + new.crop_bytes - old.crop_bytes;
    END
    """,
)

# What people decide is in changes.sqlite, so that no command of theirs can hold up a cycle's commit.
CHANGES = (
    """
    CREATE TABLE audit (
        id INTEGER PRIMARY KEY, time_us INTEGER NOT NULL, who TEXT NOT NULL, action TEXT NOT NULL,
        subject TEXT NOT NULL, note TEXT NOT NULL
    );

    CREATE INDEX audit_by_time ON audit (time_us);

    CREATE TABLE pins (id INTEGER PRIMARY KEY);

    CREATE TABLE revisions (
        id INTEGER PRIMARY KEY, recipe_id INTEGER NOT NULL, number INTEGER NOT NULL, digest TEXT NOT NULL,
        name TEXT NOT NULL, time_us INTEGER NOT NULL, who TEXT NOT NULL, note TEXT NOT NULL,
        replaced INTEGER, UNIQUE (recipe_id, number)
    );

    CREATE TABLE published (id INTEGER PRIMARY KEY, number INTEGER NOT NULL, by_hand INTEGER NOT NULL DEFAULT 0)
    """,
    """
    CREATE TABLE reviews (
        id INTEGER PRIMARY KEY, record_id INTEGER NOT NULL, time_us INTEGER NOT NULL, who TEXT NOT NULL,
        decision TEXT NOT NULL, note TEXT NOT NULL
    );

    CREATE INDEX reviews_by_record ON reviews (record_id)
    """,
)
