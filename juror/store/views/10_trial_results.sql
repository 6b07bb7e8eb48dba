-- A run with a reward outside 0 to 1 and no pass mark has no passes or failures: outcome is NULL.
CREATE VIEW trial_results AS
SELECT t.run_id, t.task, t.condition, t.repeat,
       CASE WHEN t.outcome = 'error' OR t.run_id NOT IN (
           SELECT o.run_id FROM attempts AS o JOIN runs AS r ON r.id = o.run_id
           WHERE o.reward NOT BETWEEN 0 AND 1 AND o.state = 'final' AND o.outcome != 'error'
             AND json_extract(r.settings, '$.pass_mark') IS NULL
       ) THEN t.outcome END AS outcome,
       t.reward, t.timed_out, t.error_kind,
       t.tokens_in, t.tokens_out, t.cost_usd, t.seconds,
       json_extract(m.measures, '$.resources_touched') AS resources_touched,
       json_extract(m.measures, '$.uptake_events') AS uptake_events,
       a.judge, t.id AS attempt_id, t.number AS attempts, t.flags, t.graded_by, t.artifacts,
       t.matched
FROM attempts AS t
LEFT JOIN trial_analyses AS m
  ON m.attempt_id = t.id
 AND m.analysis_id = (SELECT max(id) FROM analyses WHERE run_id = t.run_id)
LEFT JOIN analyses AS a ON a.id = m.analysis_id
WHERE t.state = 'final';
