-- One row a trial: paradigm realisation, then routing quality, then how far to trust them.
-- A new measure needs no column here: `trial_measures` lists them all.
CREATE VIEW trial_metrics AS
SELECT t.run_id, t.task, t.condition, t.repeat, t.attempt_id, t.outcome,
       json_extract(m.measures, '$.resources_touched') AS resources_touched,
       json_extract(m.measures, '$.resources_in_trajectory') AS resources_in_trajectory,
       m.accesses,
       json_extract(m.measures, '$.failed_accesses') AS failed_accesses,
       json_extract(m.measures, '$.root_first') AS root_first,
       json_extract(m.measures, '$.steps') AS steps,
       json_extract(m.measures, '$.skill_steps') AS skill_steps,
       json_extract(m.measures, '$.skill_step_share') AS skill_step_share,
       json_extract(m.measures, '$.early_share') AS early_share,
       json_extract(m.measures, '$.middle_share') AS middle_share,
       json_extract(m.measures, '$.late_share') AS late_share,
       json_extract(m.measures, '$.uptake_events') AS uptake_events,
       json_extract(m.measures, '$.uptake_rate') AS uptake_rate,
       json_extract(m.measures, '$.misapplied') AS misapplied,
       json_extract(m.measures, '$.opened_unused') AS opened_unused,
       json_extract(m.measures, '$.references_offered') AS references_offered,
       json_extract(m.measures, '$.references_unopened') AS references_unopened,
       json_extract(m.measures, '$.sections') AS sections,
       json_extract(m.measures, '$.sections_seen') AS sections_seen,
       json_extract(m.measures, '$.sections_used') AS sections_used,
       json_extract(m.measures, '$.sections_seen_share') AS sections_seen_share,
       json_extract(m.measures, '$.sections_used_share') AS sections_used_share,
       t.judge,
       m.assessable,
       m.unjudged,
       json_extract(m.measures, '$.judge_agreement') AS judge_agreement,
       m.witnesses,
       json_extract(m.measures, '$.witness_disagreements') AS witness_disagreements,
       json_extract(m.measures, '$.routed') AS routed
FROM trial_results AS t
LEFT JOIN trial_analyses AS m
  ON m.attempt_id = t.attempt_id
 AND m.analysis_id = (SELECT max(id) FROM analyses WHERE run_id = t.run_id);
