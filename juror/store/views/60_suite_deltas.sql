-- The means over tasks of task_deltas: what `juror report` shows, without its intervals.
CREATE VIEW suite_deltas AS
SELECT run_id, baseline, condition, count(delta) AS tasks, sum(pairs) AS pairs,
       avg(baseline_pass_rate) AS baseline_pass_rate, avg(pass_rate) AS pass_rate,
       avg(delta) AS delta,
       count(CASE WHEN delta > 0 THEN 1 END) AS wins,
       count(CASE WHEN delta = 0 THEN 1 END) AS ties,
       count(CASE WHEN delta < 0 THEN 1 END) AS losses,
       avg(resources_delta) AS resources_delta, avg(uptake_delta) AS uptake_delta,
       avg(cost_delta) AS cost_delta,
       sum(baseline_errors) AS baseline_errors, sum(errors) AS errors,
       max(judge) AS judge, min(matched) AS matched
FROM task_deltas
GROUP BY run_id, baseline, condition;
