-- A part that no model was shown has had no chance to matter, so it is never dispensable.
CREATE VIEW ablation_results AS
WITH given AS (
    SELECT d.run_id, part.value AS number, t.id AS attempt_id
    FROM ablation_draws AS d JOIN attempts AS t USING (run_id, task, condition, repeat),
         json_each(d.kept) AS part
    WHERE t.state = 'final' AND t.outcome != 'error' AND json_extract(d.chances, '$[' || part.value || ']') < 1
), counted AS (
    SELECT p.*, count(g.attempt_id) AS kept,
           CASE WHEN p.run_id IN (SELECT run_id FROM analyses) THEN coalesce(sum(
               (g.attempt_id, p.skill, p.path) IN (
                   SELECT attempt_id, skill, path FROM resource_accesses WHERE succeeded
               )
           ), 0) END AS seen
    FROM ablation_parts AS p LEFT JOIN given AS g USING (run_id, number)
    GROUP BY p.run_id, p.number
)
SELECT run_id, number, skill, path, heading, tokens, effect, ci_low, ci_high, p_value, kept, seen,
       CASE WHEN coalesce(seen, 0) = 0 AND verdict = 'dispensable' THEN 'undecided'
            ELSE verdict END AS verdict,
       text
FROM counted;
