CREATE VIEW trigger_rates AS
SELECT run_id, task, condition, query, skills, should_trigger,
       count(triggered) AS trials, count(*) - count(triggered) AS errors, avg(triggered) AS rate
FROM trigger_results GROUP BY run_id, task, condition;
