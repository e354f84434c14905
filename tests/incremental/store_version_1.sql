-- A job store as Ladle 0.1.0 keeps it. Every later version must open it: do not update this file.
-- `nightly` has run once. `stopped` was killed while it published, and `hiveql` while Hive loaded.
CREATE TABLE ladle_jobs (name TEXT NOT NULL PRIMARY KEY, tool TEXT NOT NULL, definition TEXT NOT NULL, watermark TEXT, note TEXT, run BIGINT NOT NULL, saves BIGINT NOT NULL) WITHOUT ROWID;
CREATE TABLE ladle_runs (job TEXT NOT NULL, run BIGINT NOT NULL, started BIGINT NOT NULL, micros BIGINT, outcome TEXT NOT NULL, moved BIGINT, lower_bound TEXT, upper_bound TEXT, message TEXT, PRIMARY KEY (job, run)) WITHOUT ROWID;
CREATE TABLE ladle_store (version BIGINT NOT NULL PRIMARY KEY) WITHOUT ROWID;
INSERT INTO ladle_store VALUES(1);
INSERT INTO ladle_jobs VALUES('nightly','import','{"options":{"connect":"jdbc:sqlite:shop.db","table":"events","num-mappers":"1","target-dir":"out","null-string":"\\\\N","incremental":"append","check-column":"id"},"properties":["ladle.incremental.wait=1"]}','2',NULL,1,2);
INSERT INTO ladle_runs VALUES('nightly',1,1798896803431644,117352,'succeeded',2,NULL,'2',NULL);
INSERT INTO ladle_jobs SELECT 'stopped',tool,definition,'2','{"publishing":{"value":"3","target":"file://FOLDER/old","receipt":".ladle-receipt-00000000000000aa","note":{}}}',1,1 FROM ladle_jobs WHERE name = 'nightly';
INSERT INTO ladle_runs VALUES('stopped',1,1798896803431644,NULL,'running',NULL,NULL,NULL,NULL);
INSERT INTO ladle_jobs SELECT 'hiveql',tool,definition,'2','{"publishing":{"value":"3","label":"Hive table default.events","note":{}}}',1,1 FROM ladle_jobs WHERE name = 'nightly';
