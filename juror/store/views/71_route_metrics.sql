-- Each routing run's means, with their denominators.
CREATE VIEW route_metrics AS
SELECT r.id AS run_id, r.created_at, r.router, r.model, r.benchmark, r.split, r.skills, r.top_k,
       count(*) AS tasks, count(t.recall_at_k) AS tasks_with_gold,
       avg(t.hit_at_1) AS hit_at_1, avg(t.recall_at_k) AS recall_at_k, avg(t.mrr) AS mrr,
       avg(t.ndcg_at_k) AS ndcg_at_k, avg(t.negative_hit) AS negative_hit_rate,
       count(t.negative_hit) AS tasks_with_negatives, avg(t.abstained) AS abstention_rate
FROM route_runs AS r
JOIN route_tasks AS t ON t.run_id = r.id
GROUP BY r.id;
