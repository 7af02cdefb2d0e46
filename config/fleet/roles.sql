-- In place of users.xml, on a ClickHouse that has GRANT. Give these roles to users of your own.
CREATE ROLE IF NOT EXISTS hiccup_writers;
GRANT INSERT ON hiccup_inbox.events TO hiccup_writers;

CREATE ROLE IF NOT EXISTS hiccup_readers;
GRANT SELECT ON hiccup.* TO hiccup_readers;
