-- Every ordered pair of conditions. Means use only the repeats where both have a verdict.
CREATE VIEW task_deltas AS
SELECT run_id, task, baseline, condition,
       sum(valid) AS pairs,
       avg(CASE WHEN valid THEN baseline_passed END) AS baseline_pass_rate,
       avg(CASE WHEN valid THEN passed END) AS pass_rate,
       avg(CASE WHEN valid THEN passed - baseline_passed END) AS delta,
       avg(CASE WHEN valid THEN resources END) AS resources_delta,
       avg(CASE WHEN valid THEN uptake END) AS uptake_delta,
       avg(CASE WHEN valid THEN cost END) AS cost_delta,
       sum(baseline_lost) AS baseline_errors,
       sum(lost) AS errors
FROM (
    SELECT b.run_id, b.task, b.condition AS baseline, c.condition,
           b.outcome != 'error' AND c.outcome != 'error' AS valid,
           b.outcome = 'passed' AS baseline_passed, c.outcome = 'passed' AS passed,
           b.outcome = 'error' AS baseline_lost, c.outcome = 'error' AS lost,
           c.resources_touched - b.resources_touched AS resources,
           c.uptake_events - b.uptake_events AS uptake,
           c.cost_usd - b.cost_usd AS cost
    FROM trial_results AS b
    JOIN trial_results AS c
      ON c.run_id = b.run_id AND c.task = b.task AND c.repeat = b.repeat
     AND c.condition != b.condition
)
GROUP BY run_id, task, baseline, condition;
