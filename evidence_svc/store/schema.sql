CREATE TABLE metrics (
    time TIMESTAMP, component VARCHAR, instance VARCHAR, peer VARCHAR, metric VARCHAR, value DOUBLE, file VARCHAR
);
CREATE TABLE logs (
    time TIMESTAMP, component VARCHAR, instance VARCHAR, host VARCHAR, level VARCHAR, message VARCHAR,
    trace_id VARCHAR, span_id VARCHAR, file VARCHAR, attributes VARCHAR
);
CREATE TABLE spans (
    trace_id VARCHAR, span_id VARCHAR, parent_id VARCHAR, component VARCHAR, instance VARCHAR, operation VARCHAR,
    start_time TIMESTAMP, duration_ms DOUBLE, error BOOLEAN, file VARCHAR, attributes VARCHAR
);
-- `known` is 'observed', 'declared' or 'guessed'.
CREATE TABLE edges (caller VARCHAR, callee VARCHAR, known VARCHAR DEFAULT 'declared');
-- What a source knows of a component beyond its name: 'host', 'database' and the like, or 'guessed'.
CREATE TABLE components (component VARCHAR, kind VARCHAR);
CREATE TABLE products (component VARCHAR, product VARCHAR);
CREATE TABLE aliases (alias VARCHAR, component VARCHAR);
CREATE TABLE placement (component VARCHAR, instance VARCHAR, host VARCHAR);
-- `section` is a field of `store.kubernetes.tables.State`, and `body` the typed object as JSON.
CREATE TABLE kubernetes (section VARCHAR, kind VARCHAR, namespace VARCHAR, name VARCHAR, body VARCHAR);
CREATE TABLE documents (file VARCHAR, name VARCHAR, text VARCHAR);
CREATE TABLE files (file VARCHAR, kind VARCHAR, rows BIGINT, broken_rows BIGINT, notes VARCHAR[]);
