"""The store's format. Step N takes a store from version N to N + 1; a released step is never changed."""

MIGRATIONS: tuple[str, ...] = (
    """
    CREATE TABLE changes (last INTEGER NOT NULL);
    INSERT INTO changes VALUES (0);

    CREATE TABLE revisions (
        namespace TEXT NOT NULL, flow_id TEXT NOT NULL, revision INTEGER NOT NULL,
        created REAL NOT NULL, source TEXT NOT NULL,
        PRIMARY KEY (namespace, flow_id, revision)
    );

    -- `record` is masked JSON. Where masking changed it, `sealed` holds the true record, encrypted.
    CREATE TABLE executions (
        key INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,
        namespace TEXT NOT NULL, flow_id TEXT NOT NULL, parent_id TEXT,
        state TEXT NOT NULL, started REAL NOT NULL, ended REAL,
        owner TEXT, has_slot INTEGER NOT NULL DEFAULT 0, changed INTEGER NOT NULL,
        record BLOB NOT NULL, sealed BLOB, secrets BLOB
    );
    CREATE INDEX executions_of_flow ON executions (namespace, flow_id);
    CREATE INDEX executions_changed ON executions (changed);
    CREATE INDEX executions_open ON executions (namespace, flow_id, has_slot) WHERE owner IS NOT NULL;

    CREATE TABLE task_runs (
        execution INTEGER NOT NULL, number INTEGER NOT NULL, changed INTEGER NOT NULL,
        record BLOB NOT NULL, sealed BLOB,
        PRIMARY KEY (execution, number)
    );

    -- A chunk of lines with one time and level, joined by line feeds. `whole` marks one message of several lines.
    CREATE TABLE logs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, execution INTEGER NOT NULL,
        task_run INTEGER, task_id TEXT, attempt INTEGER NOT NULL, level INTEGER NOT NULL, time REAL NOT NULL,
        lines INTEGER NOT NULL, whole INTEGER NOT NULL, text BLOB NOT NULL
    );
    CREATE INDEX logs_of_execution ON logs (execution);

    CREATE TABLE signals (
        id INTEGER PRIMARY KEY, execution_id TEXT NOT NULL, kind TEXT NOT NULL, task_run INTEGER, sealed BLOB
    );

    CREATE TABLE kv (
        namespace TEXT NOT NULL, key TEXT NOT NULL, type TEXT NOT NULL, description TEXT,
        version INTEGER NOT NULL, updated REAL NOT NULL, expires REAL, deleted REAL,
        value BLOB NOT NULL, sealed BLOB,
        PRIMARY KEY (namespace, key)
    );

    CREATE TABLE secrets (name TEXT PRIMARY KEY, updated REAL NOT NULL, sealed BLOB NOT NULL);

    CREATE TABLE shelves (shelf TEXT NOT NULL, key TEXT NOT NULL, record BLOB, sealed BLOB, PRIMARY KEY (shelf, key));
    """,
)

VERSION = len(MIGRATIONS)
