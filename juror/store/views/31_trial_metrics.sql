-- One row a trial: paradigm realisation, then routing quality, then how far to trust them.
CREATE VIEW trial_metrics AS
SELECT t.run_id, t.task, t.condition, t.repeat, t.attempt_id, t.outcome,
       m.resources_touched, m.resources_in_trajectory, m.accesses, m.failed_accesses,
       m.root_first, m.steps, m.skill_steps,
       1.0 * m.skill_steps / nullif(m.steps, 0) AS skill_step_share,
       1.0 * m.early_steps / nullif(m.skill_steps, 0) AS early_share,
       1.0 * m.middle_steps / nullif(m.skill_steps, 0) AS middle_share,
       1.0 * m.late_steps / nullif(m.skill_steps, 0) AS late_share,
       m.uptake_events,
       1.0 * m.uptake_events / nullif(m.assessable - coalesce(m.routed, 0), 0) AS uptake_rate,
       m.misapplied, m.opened_unused, m.references_offered, m.references_unopened,
       m.sections, m.sections_seen, m.sections_used,
       1.0 * m.sections_seen / nullif(m.sections, 0) AS sections_seen_share,
       1.0 * m.sections_used / nullif(m.sections, 0) AS sections_used_share,
       t.judge, m.assessable, m.unjudged, m.judge_agreement, m.witnesses, m.witness_disagreements,
       m.routed
FROM trial_results AS t
LEFT JOIN trial_analyses AS m
  ON m.attempt_id = t.attempt_id
 AND m.analysis_id = (SELECT max(id) FROM analyses WHERE run_id = t.run_id);
