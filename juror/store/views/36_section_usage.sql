-- For each source section that was ever shown: in how many trials it was seen, and used.
CREATE VIEW section_usage AS
SELECT t.run_id, t.task, t.condition, s.section,
       sum(s.shown >= 0.5) AS seen,
       CASE WHEN a.judge NOT NULL THEN coalesce(sum(s.used), 0) END AS used,
       sum(s.used IS NULL) AS unjudged, a.judge
FROM attempts AS t
JOIN section_uses AS s
  ON s.attempt_id = t.id
 AND s.analysis_id = (SELECT max(id) FROM analyses WHERE run_id = t.run_id)
JOIN analyses AS a ON a.id = s.analysis_id
WHERE t.state = 'final'
GROUP BY t.run_id, t.task, t.condition, s.section;
