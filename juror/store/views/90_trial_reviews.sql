-- One row for each reviewer and thing reviewed. `given` is what the reviewer saw at the time.
CREATE VIEW trial_reviews AS
SELECT t.run_id, t.task, t.condition, t.repeat,
       json_extract(r.item, '$.subject') AS subject,
       json_extract(r.item, '$.name') AS expectation,
       json_extract(r.item, '$.step') AS step,
       json_extract(r.item, '$.skill') AS skill,
       json_extract(r.item, '$.path') AS path,
       json_extract(r.item, '$.kind') AS kind,
       r.given, r.given_by, r.label, r.agrees, r.note, r.reviewer, r.reviewed_at,
       r.attempt_id, t.state
FROM reviews AS r JOIN attempts AS t ON t.id = r.attempt_id;
