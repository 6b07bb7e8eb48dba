-- What each judge said about each access, with the evidence that it gave.
CREATE VIEW judge_votes AS
SELECT x.run_id, x.task, x.condition, x.repeat, x.step, x.skill, x.path, x.kind,
       v.judge, v.verdict, v.cited_step, v.quote, v.reason, x.attempt_id, x.access_id
FROM resource_accesses AS x
JOIN votes AS v ON v.access_id = x.access_id;
