-- Every scoring is kept; `latest` marks the last one of each folder or run.
CREATE VIEW skill_scores AS
SELECT s.run_id, k.scoring_id, s.created_at, s.source,
       s.id = (SELECT max(id) FROM scorings WHERE source = s.source) AS latest,
       k.task, k.condition, k.name, k.path, k.digest,
       json_extract(k.scores, '$.A1') AS A1,
       json_extract(k.scores, '$.A2') AS A2,
       json_extract(k.scores, '$.B1') AS B1,
       json_extract(k.scores, '$.B2') AS B2,
       json_extract(k.scores, '$.C1') AS C1,
       json_extract(k.scores, '$.C2') AS C2,
       json_extract(k.scores, '$.D1') AS D1,
       json_extract(k.percentiles, '$.A2') AS A2_percentile,
       json_extract(k.percentiles, '$.B1') AS B1_percentile,
       json_extract(k.percentiles, '$.B2') AS B2_percentile,
       json_extract(k.percentiles, '$.C1') AS C1_percentile,
       json_extract(k.percentiles, '$.C2') AS C2_percentile,
       json_extract(k.percentiles, '$.D1') AS D1_percentile,
       k.weakest, k.violations, s.backbone, s.revision, s.directions
FROM scored_skills AS k
JOIN scorings AS s ON s.id = k.scoring_id;
