CREATE VIEW score_uplift AS
SELECT s.run_id, c.scoring_id, s.created_at,
       s.id = (SELECT max(id) FROM scorings WHERE source = s.source) AS latest,
       c.baseline, c.condition, c.metric, c.tasks, c."groups", c.r, c.ci_low, c.ci_high,
       c.p_value, c.p_holm, c.reason, r.uses_model, s.directions
FROM score_correlations AS c
JOIN scorings AS s ON s.id = c.scoring_id
JOIN runs AS r ON r.id = s.run_id;
