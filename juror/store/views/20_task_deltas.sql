-- Every ordered pair of conditions. Where both have only matched trials, means use the repeats in
-- which both have a verdict. Otherwise they use all trials with a verdict, and `pairs` is the
-- smaller of the two counts.
CREATE VIEW task_deltas AS
WITH unmatched AS (
    SELECT DISTINCT run_id, condition FROM attempts WHERE state = 'final' AND NOT matched
),
arms AS (
    SELECT run_id, task, condition, max(judge) AS judge,
           (run_id, condition) NOT IN unmatched AS matched,
           sum(outcome IS NOT 'error') AS verdicts, sum(outcome IS 'error') AS errors,
           avg(CASE WHEN outcome IS NOT 'error' THEN outcome = 'passed' END) AS pass_rate,
           avg(CASE WHEN outcome IS NOT 'error' THEN resources_touched END) AS resources,
           avg(CASE WHEN outcome IS NOT 'error' THEN uptake_events END) AS uptake,
           avg(CASE WHEN outcome IS NOT 'error' THEN cost_usd END) AS cost
    FROM trial_results
    WHERE run_id IN (SELECT run_id FROM unmatched)
    GROUP BY run_id, task, condition
)
SELECT run_id, task, baseline, condition,
       sum(valid) AS pairs,
       avg(CASE WHEN valid THEN baseline_passed END) AS baseline_pass_rate,
       avg(CASE WHEN valid THEN passed END) AS pass_rate,
       avg(CASE WHEN valid THEN passed - baseline_passed END) AS delta,
       avg(CASE WHEN valid THEN resources END) AS resources_delta,
       avg(CASE WHEN valid THEN uptake END) AS uptake_delta,
       avg(CASE WHEN valid THEN cost END) AS cost_delta,
       sum(baseline_lost) AS baseline_errors,
       sum(lost) AS errors,
       max(judge) AS judge,
       1 AS matched
FROM (
    SELECT b.run_id, b.task, b.condition AS baseline, c.condition,
           coalesce(c.judge, b.judge) AS judge,
           b.outcome IS NOT 'error' AND c.outcome IS NOT 'error' AS valid,
           b.outcome = 'passed' AS baseline_passed, c.outcome = 'passed' AS passed,
           b.outcome IS 'error' AS baseline_lost, c.outcome IS 'error' AS lost,
           c.resources_touched - b.resources_touched AS resources,
           c.uptake_events - b.uptake_events AS uptake,
           c.cost_usd - b.cost_usd AS cost
    FROM trial_results AS b
    JOIN trial_results AS c
      ON c.run_id = b.run_id AND c.task = b.task AND c.repeat = b.repeat
     AND c.condition != b.condition
    WHERE (b.run_id, b.condition) NOT IN unmatched AND (c.run_id, c.condition) NOT IN unmatched
)
GROUP BY run_id, task, baseline, condition
UNION ALL
SELECT b.run_id, b.task, b.condition, c.condition,
       min(b.verdicts, c.verdicts),
       CASE WHEN c.verdicts THEN b.pass_rate END,
       CASE WHEN b.verdicts THEN c.pass_rate END,
       c.pass_rate - b.pass_rate,
       c.resources - b.resources, c.uptake - b.uptake, c.cost - b.cost,
       b.errors, c.errors, coalesce(c.judge, b.judge), 0
FROM arms AS b
JOIN arms AS c ON c.run_id = b.run_id AND c.task = b.task AND c.condition != b.condition
WHERE NOT (b.matched AND c.matched);
