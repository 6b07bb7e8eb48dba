-- For each file of each skill: in how many trials it was opened, and with what result.
CREATE VIEW file_usage AS
WITH in_trial AS (
    SELECT run_id, task, condition, skill, path, sum(succeeded) AS accesses,
           max(CASE WHEN succeeded THEN shown END) AS shown,
           coalesce(max(taken_up), 0) AS used,
           coalesce(max(verdict = 'misapplied'), 0) AS misapplied,
           coalesce(max(verdict = 'routing'), 0) AS routed,
           max(assessable) AS assessable,
           max(assessable AND verdict IS NULL) AS open
    FROM resource_accesses
    GROUP BY run_id, task, condition, attempt_id, skill, path
    HAVING sum(succeeded) > 0
), facts AS (
    SELECT run_id, task, condition, skill, path, NULL AS role, 1 AS opened, accesses, shown, used,
           assessable AND NOT (used OR misapplied OR routed OR open) AS unused,
           misapplied, open AND NOT used AS unjudged, routed AND NOT used AS routed
    FROM in_trial
    UNION ALL
    SELECT a.run_id, f.task, f.condition, f.skill, f.path, f.role, 0, 0, NULL, 0, 0, 0, 0, 0
    FROM analyses AS a
    JOIN skill_files AS f ON f.analysis_id = a.id
    WHERE a.id = (SELECT max(id) FROM analyses WHERE run_id = a.run_id)
), arms AS (
    SELECT run_id, task, condition, count(*) AS trials, max(judge) AS judge
    FROM trial_metrics
    WHERE resources_touched IS NOT NULL
    GROUP BY run_id, task, condition
)
SELECT run_id, task, condition, skill, path, max(role) AS role, trials,
       sum(opened) AS opened,
       CASE WHEN judge NOT NULL THEN sum(used) END AS used,
       CASE WHEN judge NOT NULL THEN sum(unused) END AS unused,
       CASE WHEN judge NOT NULL THEN sum(misapplied) END AS misapplied,
       sum(unjudged) AS unjudged, sum(accesses) AS accesses, avg(shown) AS shown, judge,
       CASE WHEN judge NOT NULL THEN sum(routed) END AS routed
FROM facts
JOIN arms USING (run_id, task, condition)
GROUP BY run_id, task, condition, skill, path;
