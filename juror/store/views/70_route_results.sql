-- What each routing run selected for each task. A metric that the labels cannot give is NULL.
CREATE VIEW route_results AS
SELECT t.run_id, r.router, r.model, t.task, t.split, t.category, t.difficulty, r.top_k,
       json_extract(t.ranking, '$[0]') AS first_choice, t.ranking, t.gold, t.negatives,
       t.hit_at_1, t.recall_at_k, t.mrr, t.ndcg_at_k, t.negative_hit, t.abstained, t.tied,
       t.failures, t.latency_ms
FROM route_tasks AS t
JOIN route_runs AS r ON r.id = t.run_id;
