-- The figures are those of the confirmation, whose run this is. The search's are left out on purpose.
CREATE VIEW improvement_results AS
SELECT confirmation_run AS run_id, id AS improvement_id, skill, goal, candidate, decision,
       delta, ci_low, ci_high, trials, json_array_length(held_out) AS held_out_tasks, sentence
FROM improvements WHERE decision NOT NULL;
