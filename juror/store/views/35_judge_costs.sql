-- What judging a run has cost, over all its analyses. A sum with an unknown part is NULL.
CREATE VIEW judge_costs AS
SELECT a.run_id, c.judge, c.prompt_version, count(*) AS calls, count(c.problem) AS refused,
       CASE WHEN count(c.tokens_in) = count(*) THEN sum(c.tokens_in) END AS tokens_in,
       CASE WHEN count(c.tokens_out) = count(*) THEN sum(c.tokens_out) END AS tokens_out,
       CASE WHEN count(c.cost_usd) = count(*) THEN sum(c.cost_usd) END AS cost_usd
FROM judge_calls AS c
JOIN analyses AS a ON a.id = c.analysis_id
GROUP BY a.run_id, c.judge, c.prompt_version;
