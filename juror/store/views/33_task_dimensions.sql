-- The four dimensions for each task and condition, as means over the trials with a verdict.
CREATE VIEW task_dimensions AS
WITH arms AS (
    SELECT t.run_id, t.task, t.condition, count(*) AS trials,
           sum(m.outcome = 'passed') AS passes,
           avg(m.outcome = 'passed') AS pass_rate, avg(t.reward) AS mean_reward,
           avg(t.seconds) AS seconds, avg(t.tokens_in + t.tokens_out) AS tokens,
           avg(t.cost_usd) AS cost_usd,
           -- Only the passes of the trials whose amount is known. Dividing by 0 gives NULL.
           total(t.seconds) / sum(m.outcome = 'passed' AND t.seconds NOT NULL) AS seconds_per_pass,
           total(t.tokens_in + t.tokens_out)
               / sum(m.outcome = 'passed' AND t.tokens_in + t.tokens_out NOT NULL) AS tokens_per_pass,
           total(t.cost_usd) / sum(m.outcome = 'passed' AND t.cost_usd NOT NULL) AS cost_per_pass,
           avg(m.resources_touched) AS resources_touched, avg(m.root_first) AS root_first,
           avg(m.skill_step_share) AS skill_step_share, avg(m.early_share) AS early_share,
           avg(m.middle_share) AS middle_share, avg(m.late_share) AS late_share,
           avg(m.uptake_events) AS uptake_events, avg(m.uptake_rate) AS uptake_rate,
           avg(m.opened_unused) AS opened_unused,
           avg(m.references_unopened) AS references_unopened,
           avg(m.sections_seen_share) AS sections_seen_share,
           avg(m.sections_used_share) AS sections_used_share,
           max(m.judge) AS judge, avg(m.routed) AS routed
    FROM attempts AS t
    JOIN trial_metrics AS m ON m.attempt_id = t.id
    WHERE t.outcome != 'error'
    GROUP BY t.run_id, t.task, t.condition
),
-- Each run's first condition that is named for having no skills, as in the report.
controls AS (
    SELECT t.run_id, t.condition, min(instr(r.conditions, json_quote(t.condition)))
    FROM attempts AS t JOIN runs AS r ON r.id = t.run_id
    WHERE lower(t.condition) = 'none'
       OR replace(replace(replace(lower(t.condition), '-', ''), '_', ''), ' ', '')
          IN ('noskill', 'noskills', 'withoutskill', 'withoutskills')
    GROUP BY t.run_id
)
SELECT a.run_id, a.task, a.condition, a.trials, a.passes,
       a.pass_rate, a.mean_reward,
       (a.pass_rate - n.pass_rate) / nullif(1 - n.pass_rate, 0) AS normalised_gain,
       a.seconds, a.tokens, a.cost_usd,
       a.seconds_per_pass, a.tokens_per_pass, a.cost_per_pass,
       a.resources_touched, a.root_first, a.skill_step_share,
       a.early_share, a.middle_share, a.late_share,
       a.uptake_events, a.uptake_rate, a.opened_unused, a.references_unopened,
       a.sections_seen_share, a.sections_used_share, a.judge, a.routed
FROM arms AS a
LEFT JOIN controls AS c ON c.run_id = a.run_id AND c.condition != a.condition
LEFT JOIN arms AS n ON n.run_id = a.run_id AND n.task = a.task AND n.condition = c.condition;
