CREATE VIEW trial_results AS
SELECT t.run_id, t.task, t.condition, t.repeat, t.outcome, t.reward, t.timed_out, t.error_kind,
       t.tokens_in, t.tokens_out, t.cost_usd, t.seconds, m.resources_touched, m.uptake_events,
       a.judge, t.id AS attempt_id, t.number AS attempts, t.flags, t.graded_by, t.artifacts
FROM attempts AS t
LEFT JOIN trial_analyses AS m
  ON m.attempt_id = t.id
 AND m.analysis_id = (SELECT max(id) FROM analyses WHERE run_id = t.run_id)
LEFT JOIN analyses AS a ON a.id = m.analysis_id
WHERE t.state = 'final';
