-- One row for each trial and each measure of its trajectory.
CREATE VIEW trial_measures AS
SELECT t.run_id, t.task, t.condition, t.repeat, v.key AS measure, v.value, a.judge,
       t.outcome = 'error' AS is_error, t.id AS attempt_id
FROM attempts AS t
JOIN trial_analyses AS m
  ON m.attempt_id = t.id
 AND m.analysis_id = (SELECT max(id) FROM analyses WHERE run_id = t.run_id)
JOIN analyses AS a ON a.id = m.analysis_id
JOIN json_each(m.measures) AS v
WHERE t.state = 'final';
