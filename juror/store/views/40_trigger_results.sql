-- A trial passes if it did as its query asks. For an error, triggered is NULL.
CREATE VIEW trigger_results AS
SELECT t.run_id, t.task, t.condition, t.repeat,
       json_extract(q.query, '$.text') AS query,
       json_extract(q.query, '$.skills') AS skills,
       json_extract(q.query, '$.should_trigger') AS should_trigger,
       CASE WHEN t.outcome != 'error'
            THEN (t.reward >= 1) = json_extract(q.query, '$.should_trigger') END AS triggered,
       t.skills_loaded AS chosen, t.id AS attempt_id
FROM attempts AS t JOIN tasks AS q USING (run_id, task)
WHERE t.state = 'final' AND q.query NOT NULL;
