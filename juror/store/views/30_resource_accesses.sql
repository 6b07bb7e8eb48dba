-- One row for each access to a skill's file, and for each failed attempt (succeeded = 0).
CREATE VIEW resource_accesses AS
SELECT t.run_id, t.task, t.condition, t.repeat, x.step, x.skill, x.path, x.kind, x.succeeded,
       x.witness, x.filesystem, x.shown, x.subagent, x.call_id, x.assessable, a.judge, x.verdict,
       x.taken_up, x.cited_step, x.quote, x.reason, x.agreement,
       t.id AS attempt_id, x.id AS access_id
FROM attempts AS t
JOIN accesses AS x
  ON x.attempt_id = t.id
 AND x.analysis_id = (SELECT max(id) FROM analyses WHERE run_id = t.run_id)
JOIN analyses AS a ON a.id = x.analysis_id
WHERE t.state = 'final';
