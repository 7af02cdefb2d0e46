-- In place of users.xml, on a ClickHouse that has GRANT. Give these roles to users of your own.
-- Run it after schema.sql, as an administrator who will not be dropped.
CREATE ROLE IF NOT EXISTS hiccup_writers;
-- The view that passes rows on reads them from this table. It keeps none, so SELECT shows nothing.
GRANT INSERT, SELECT ON hiccup_inbox.events TO hiccup_writers;
-- The view then inserts with your rights, so that writers need none on the real tables.
ALTER TABLE hiccup_inbox.forward MODIFY SQL SECURITY DEFINER DEFINER = CURRENT_USER;

CREATE ROLE IF NOT EXISTS hiccup_readers;
GRANT SELECT ON hiccup.* TO hiccup_readers;
