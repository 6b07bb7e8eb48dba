id: drone-archive
category: media
difficulty: medium
verifier: skill_selection
gold_skills: [video-compress]
negative_skills: [video-trim, video-subtitles]
split: test
robustness_tags: [paraphrase]
labelled_by: model
