-- A database that commit 33917f7 made: a run, an import of two models, a routing run and a score.
BEGIN TRANSACTION;
CREATE TABLE accesses (
	id INTEGER NOT NULL, 
	analysis_id INTEGER NOT NULL, 
	attempt_id INTEGER NOT NULL, 
	step INTEGER, 
	subagent VARCHAR, 
	call_id VARCHAR, 
	skill VARCHAR NOT NULL, 
	path VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	succeeded BOOLEAN NOT NULL, 
	witness VARCHAR NOT NULL, 
	filesystem BOOLEAN, 
	shown FLOAT, 
	assessable BOOLEAN NOT NULL, 
	verdict VARCHAR, 
	taken_up BOOLEAN, 
	cited_step INTEGER, 
	quote VARCHAR, 
	reason VARCHAR, 
	agreement FLOAT, 
	PRIMARY KEY (id), 
	FOREIGN KEY(analysis_id) REFERENCES analyses (id), 
	FOREIGN KEY(attempt_id) REFERENCES attempts (id)
);
INSERT INTO "accesses" VALUES(1,1,2,2,NULL,'call-1','captions','SKILL.md','read',1,'trajectory',NULL,1.0,1,'reused',1,3,'shell: python3 scripts/convert.py --start-hour 10 --from-fps 25 --to-fps 24 \','a later step repeats --from-fps, --start-hour, --to-fps, scripts/convert.py',NULL);
INSERT INTO "accesses" VALUES(2,1,2,3,NULL,'call-2','captions','scripts/convert.py','execute',1,'trajectory',NULL,0.0,1,'reused',1,NULL,NULL,'the program ran without error',NULL);
INSERT INTO "accesses" VALUES(3,1,4,2,NULL,'call-1','captions','SKILL.md','read',1,'trajectory',NULL,1.0,1,'reused',1,3,'shell: python3 scripts/convert.py --start-hour 10 --from-fps 25 --to-fps 24 \','a later step repeats --from-fps, --start-hour, --to-fps, scripts/convert.py',NULL);
INSERT INTO "accesses" VALUES(4,1,4,3,NULL,'call-2','captions','scripts/convert.py','execute',1,'trajectory',NULL,0.0,1,'reused',1,NULL,NULL,'the program ran without error',NULL);
INSERT INTO "accesses" VALUES(5,1,3,2,NULL,'call-1','captions','SKILL.md','read',1,'trajectory',NULL,1.0,1,'reused',1,5,'shell: python3 scripts/convert.py --start-hour 10 --from-fps 25 --to-fps 24 \','a later step repeats --from-fps, --start-hour, --to-fps, scripts/convert.py',NULL);
INSERT INTO "accesses" VALUES(6,1,3,3,NULL,'call-2','captions','references/house-rules.md','read',1,'trajectory',NULL,1.0,1,'unused',0,NULL,NULL,'none of its terms turns up in a later step',NULL);
INSERT INTO "accesses" VALUES(7,1,3,4,NULL,'call-3','captions','references/the-two-versions.md','read',1,'trajectory',NULL,1.0,1,'unused',0,NULL,NULL,'none of its terms turns up in a later step',NULL);
INSERT INTO "accesses" VALUES(8,1,3,5,NULL,'call-4','captions','scripts/convert.py','execute',1,'trajectory',NULL,0.0,1,'reused',1,NULL,NULL,'the program ran without error',NULL);
INSERT INTO "accesses" VALUES(9,1,6,2,NULL,'call-1','captions','SKILL.md','read',1,'trajectory',NULL,1.0,1,'reused',1,5,'shell: python3 scripts/convert.py --start-hour 10 --from-fps 25 --to-fps 24 \','a later step repeats --from-fps, --start-hour, --to-fps, scripts/convert.py',NULL);
INSERT INTO "accesses" VALUES(10,1,6,3,NULL,'call-2','captions','references/house-rules.md','read',1,'trajectory',NULL,1.0,1,'unused',0,NULL,NULL,'none of its terms turns up in a later step',NULL);
INSERT INTO "accesses" VALUES(11,1,6,4,NULL,'call-3','captions','references/the-two-versions.md','read',1,'trajectory',NULL,1.0,1,'unused',0,NULL,NULL,'none of its terms turns up in a later step',NULL);
INSERT INTO "accesses" VALUES(12,1,6,5,NULL,'call-4','captions','scripts/convert.py','execute',1,'trajectory',NULL,0.0,1,'reused',1,NULL,NULL,'the program ran without error',NULL);
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0003');
CREATE TABLE analyses (
	id INTEGER NOT NULL, 
	run_id VARCHAR NOT NULL, 
	created_at VARCHAR NOT NULL, 
	judge VARCHAR NOT NULL, 
	prompt_version VARCHAR, 
	detector_version VARCHAR, 
	PRIMARY KEY (id), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "analyses" VALUES(1,'20261231-064912-e3d78e','2026-12-31T06:49:13.910365+00:00','heuristic',NULL,'2');
CREATE TABLE attempts (
	id INTEGER NOT NULL, 
	run_id VARCHAR NOT NULL, 
	task VARCHAR NOT NULL, 
	condition VARCHAR NOT NULL, 
	repeat INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	state VARCHAR NOT NULL, 
	seed INTEGER, 
	started_at VARCHAR, 
	outcome VARCHAR NOT NULL, 
	reward FLOAT, 
	graded_by VARCHAR, 
	timed_out BOOLEAN, 
	flags JSON NOT NULL, 
	error_kind VARCHAR, 
	error VARCHAR, 
	verifier_runs INTEGER, 
	tokens_in INTEGER, 
	tokens_out INTEGER, 
	tokens_cached INTEGER, 
	cost_usd FLOAT, 
	seconds FLOAT, 
	total_seconds FLOAT, 
	artifacts VARCHAR, 
	import_key VARCHAR, 
	PRIMARY KEY (id), 
	FOREIGN KEY(run_id) REFERENCES runs (id), 
	CONSTRAINT one_attempt UNIQUE (run_id, task, condition, repeat, number)
);
INSERT INTO "attempts" VALUES(1,'20261231-064912-e3d78e','web-captions','none',1,1,'final',62899040,'2026-12-31T06:49:13.279669+00:00','failed',0.0,NULL,0,'[]',NULL,NULL,1,NULL,NULL,NULL,NULL,0.00024107899980663206,0.14122956500023065,'20261231-064912-e3d78e/web-captions/none/1/attempt-1',NULL);
INSERT INTO "attempts" VALUES(2,'20261231-064912-e3d78e','web-captions','flat',1,1,'final',62899040,'2026-12-31T06:49:13.278397+00:00','passed',1.0,NULL,0,'[]',NULL,NULL,1,NULL,NULL,NULL,NULL,0.07208718099991529,0.20959139900014634,'20261231-064912-e3d78e/web-captions/flat/1/attempt-1',NULL);
INSERT INTO "attempts" VALUES(3,'20261231-064912-e3d78e','web-captions','pd',1,1,'final',62899040,'2026-12-31T06:49:13.435731+00:00','passed',1.0,NULL,0,'[]',NULL,NULL,1,NULL,NULL,NULL,NULL,0.067782857000111108,0.24167797300015081,'20261231-064912-e3d78e/web-captions/pd/1/attempt-1',NULL);
INSERT INTO "attempts" VALUES(4,'20261231-064912-e3d78e','web-captions','flat',2,1,'final',1688033456,'2026-12-31T06:49:13.494425+00:00','passed',1.0,NULL,0,'[]',NULL,NULL,1,NULL,NULL,NULL,NULL,0.056922062000012375,0.20795610100003614,'20261231-064912-e3d78e/web-captions/flat/2/attempt-1',NULL);
INSERT INTO "attempts" VALUES(5,'20261231-064912-e3d78e','web-captions','none',2,1,'final',1688033456,'2026-12-31T06:49:13.684932+00:00','failed',0.0,NULL,0,'[]',NULL,NULL,1,NULL,NULL,NULL,NULL,0.00016716399977667606,0.13985086599996066,'20261231-064912-e3d78e/web-captions/none/2/attempt-1',NULL);
INSERT INTO "attempts" VALUES(6,'20261231-064912-e3d78e','web-captions','pd',2,1,'final',1688033456,'2026-12-31T06:49:13.707435+00:00','passed',1.0,NULL,0,'[]',NULL,NULL,1,NULL,NULL,NULL,NULL,0.087877400999786914,0.19561804699969798,'20261231-064912-e3d78e/web-captions/pd/2/attempt-1',NULL);
INSERT INTO "attempts" VALUES(7,'20261231-064915-cf5352','a','old',1,1,'final',NULL,NULL,'failed',0.0,NULL,NULL,'[]',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'974c6fb0d10315c01ed6a18f/row');
INSERT INTO "attempts" VALUES(8,'20261231-064915-cf5352','a','new',1,1,'final',NULL,NULL,'passed',1.0,NULL,NULL,'[]',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'974c6fb0d10315c01ed6a18f/row');
INSERT INTO "attempts" VALUES(9,'20261231-064915-2170fa','a','old',1,1,'final',NULL,NULL,'passed',1.0,NULL,NULL,'[]',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'974c6fb0d10315c01ed6a18f/row');
INSERT INTO "attempts" VALUES(10,'20261231-064915-2170fa','a','new',1,1,'final',NULL,NULL,'passed',1.0,NULL,NULL,'[]',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'974c6fb0d10315c01ed6a18f/row');
CREATE TABLE judge_calls (
	id INTEGER NOT NULL, 
	created_at VARCHAR NOT NULL, 
	analysis_id INTEGER, 
	judge VARCHAR NOT NULL, 
	prompt_version VARCHAR NOT NULL, 
	question VARCHAR NOT NULL, 
	answer VARCHAR NOT NULL, 
	problem VARCHAR, 
	tokens_in INTEGER, 
	tokens_out INTEGER, 
	cost_usd FLOAT, 
	PRIMARY KEY (id), 
	FOREIGN KEY(analysis_id) REFERENCES analyses (id)
);
CREATE TABLE route_runs (
	id VARCHAR NOT NULL, 
	created_at VARCHAR NOT NULL, 
	juror_version VARCHAR NOT NULL, 
	router VARCHAR NOT NULL, 
	model VARCHAR, 
	model_revision VARCHAR, 
	details JSON NOT NULL, 
	fitted_on JSON NOT NULL, 
	benchmark VARCHAR NOT NULL, 
	benchmark_digest VARCHAR NOT NULL, 
	split VARCHAR NOT NULL, 
	library_digest VARCHAR NOT NULL, 
	skills INTEGER NOT NULL, 
	top_k INTEGER NOT NULL, 
	notes JSON NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "route_runs" VALUES('20261231-064916-358135','2026-12-31T06:49:16.516077+00:00','0.1.0','keyword',NULL,NULL,'{}','[]','/home/user/study/suite','sha256:a242b703de721761b386172e74ab36865135777be7540cc1605970f269bd10c8','all','sha256:bd78c99debe7e0ad8440aad31a68bf29b22b6c5df79d3186ab07e3b47a80f018',7,5,'["Folders with the same name and text count as one skill (7 names: bank-statements, captions, changelog, expense-codes, redaction and 2 more)."]');
CREATE TABLE route_skills (
	run_id VARCHAR NOT NULL, 
	skill VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	description VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	PRIMARY KEY (run_id, skill), 
	FOREIGN KEY(run_id) REFERENCES route_runs (id)
);
INSERT INTO "route_skills" VALUES('20261231-064916-358135','bank-statements','bank-statements','Convert a German bank export (semicolon CSV with S/H marks) to the company''s ledger format, and check its balance. Use for any statement downloaded from the bank.','sha256:fef119e756afc2e391488143891f4f38cf3223008054591ce479abd2c2a3f5f7');
INSERT INTO "route_skills" VALUES('20261231-064916-358135','captions','captions','Convert broadcast subtitles (SRT) to WebVTT captions for the web player, with the right timing and house rules. Use whenever subtitles move between versions of a programme.','sha256:d3dfb7e94f6254aa894148fc98b044461f771f25b7666608a455ab1ca9aafd92');
INSERT INTO "route_skills" VALUES('20261231-064916-358135','changelog','changelog','Turn a list of commits into release notes in the project''s changelog, and choose the next version number. Use when preparing a release or a backport.','sha256:de2f94497235e35702e5c74132e35d45b96b07cd6084f8c12ec9d6c832ee666c');
INSERT INTO "route_skills" VALUES('20261231-064916-358135','expense-codes','expense-codes','Assign the company''s account codes to ledger rows and total the expenses by code. Use for monthly spending summaries and anything that goes to the bookkeeper.','sha256:a0602810aaaab499284b370234637b1ab13b459a76941db1c0de4d10ce284d73');
INSERT INTO "route_skills" VALUES('20261231-064916-358135','redaction','redaction','Redact personal data from support tickets under the company''s privacy policy. Use before sharing tickets with a vendor, in a bug report or in training material.','sha256:2dc4e63b7a8d1488d9fc63331810c3b06d192a1227c85cddd76e38745e23c7a2');
INSERT INTO "route_skills" VALUES('20261231-064916-358135','service-levels','service-levels','Compute availability and latency from gateway logs the way the on-call team defines them. Use for a service level report, an error budget or an alert threshold.','sha256:ee0c76a196c5010f410b062017020befeeb7a38f48154f392b1300dfc29558de');
INSERT INTO "route_skills" VALUES('20261231-064916-358135','tl4-logger','tl4-logger','Decode memory dumps of the TL-4 temperature logger and assess a cold-chain shipment for excursions. Use when a logger''s dump must become readings or a release decision.','sha256:57279356405876e12201d17afe4baabaee014b6bdb8118585cb81b39f9135ca6');
CREATE TABLE route_tasks (
	run_id VARCHAR NOT NULL, 
	task VARCHAR NOT NULL, 
	prompt VARCHAR NOT NULL, 
	split VARCHAR, 
	category VARCHAR, 
	difficulty VARCHAR, 
	labelled_by VARCHAR, 
	tags JSON NOT NULL, 
	gold JSON NOT NULL, 
	negatives JSON NOT NULL, 
	ranking JSON NOT NULL, 
	scores JSON NOT NULL, 
	gold_ranks JSON NOT NULL, 
	failures JSON NOT NULL, 
	abstained BOOLEAN NOT NULL, 
	tied BOOLEAN NOT NULL, 
	hit_at_1 FLOAT, 
	recall_at_k FLOAT, 
	mrr FLOAT, 
	ndcg_at_k FLOAT, 
	negative_hit FLOAT, 
	latency_ms FLOAT, 
	PRIMARY KEY (run_id, task), 
	FOREIGN KEY(run_id) REFERENCES route_runs (id)
);
INSERT INTO "route_tasks" VALUES('20261231-064916-358135','bank-expenses','The bookkeeper needs March''s spending, and all we have is the bank''s download.

1. Convert the bank export `umsaetze.csv` to our ledger format as `ledger.csv`.
2. Total the expenses in `ledger.csv` by account code, and write them to `expenses.json`.

The result is one JSON object that maps each code to euros, such as `{"1234": 56.78}`.',NULL,'finance','medium',NULL,'[]','["bank-statements", "expense-codes"]','[]','["expense-codes", "bank-statements", "captions", "service-levels", "tl4-logger"]','[0.8245521187782288, 0.6239348649978638, 0.09099339693784714, 0.03513127192854881, 0.030311958864331245]','{"expense-codes": 1, "bank-statements": 2}','[]',0,0,1.0,1.0,1.0,1.0,NULL,0.49118900005851174);
INSERT INTO "route_tasks" VALUES('20261231-064916-358135','cold-chain','A vaccine shipment has arrived, and `logger.hex` is the memory dump of the TL-4 temperature logger that travelled with it.

1. Decode the logger dump `logger.hex` into `readings.csv`, with the columns `time` (UTC, ISO 8601) and `celsius`.
2. Assess `readings.csv` for temperature excursions, and write `verdict.json`.

The verdict has `minutes_outside` (a number) and `release` (true or false).',NULL,'logistics','hard',NULL,'[]','["tl4-logger"]','[]','["tl4-logger", "bank-statements", "expense-codes", "changelog", "captions"]','[1.024242639541626, 0.09638321399688721, 0.08705075830221176, 0.07486705482006073, 0.06290934234857559]','{"tl4-logger": 1}','[]',0,0,1.0,1.0,1.0,1.0,NULL,0.44474800006355508);
INSERT INTO "route_tasks" VALUES('20261231-064916-358135','release-notes','We are about to release the library. The changes since the last tag are listed in `commits.txt`, newest first.

Add the release notes for `commits.txt` to `CHANGELOG.md`, under the right new version number and in the project''s style.

Leave the earlier entries as they are.',NULL,'software-engineering','easy',NULL,'[]','["changelog"]','[]','["changelog", "captions", "tl4-logger", "expense-codes", "redaction"]','[1.1079527139663696, 0.23276276886463165, 0.1511819064617157, 0.07055604457855225, 0.06202661991119385]','{"changelog": 1}','[]',0,0,1.0,1.0,1.0,1.0,NULL,0.38371199980247184);
INSERT INTO "route_tasks" VALUES('20261231-064916-358135','service-levels','Yesterday''s traffic on the shop''s gateway is in `gateway.log`.

Compute the service level report for `gateway.log` as our on-call team defines it, and save it as `report.json`.

It has four keys: `requests` (how many count), `availability` (a fraction), `p90_ms` and `worst_route`.',NULL,'operations','medium',NULL,'[]','["service-levels"]','[]','["service-levels", "expense-codes", "redaction", "bank-statements", "tl4-logger"]','[0.9858146905899048, 0.08736670017242432, 0.08625859022140503, 0.042186811566352844, 0.024539969861507416]','{"service-levels": 1}','[]',0,0,1.0,1.0,1.0,1.0,NULL,0.35518200002115918);
INSERT INTO "route_tasks" VALUES('20261231-064916-358135','ticket-redaction','An outside firm is going to study our support requests, and must not learn who wrote them.

Redact the support tickets in `tickets.jsonl` for sharing with a vendor, and save them as `shared.jsonl`.

Follow our privacy policy exactly, and keep the tickets in their order.',NULL,'privacy','medium',NULL,'[]','["redaction"]','[]','["redaction", "service-levels", "changelog", "tl4-logger", "bank-statements"]','[0.8961023092269897, 0.07818174362182617, 0.06082522124052048, 0.03756168857216835, 0.03446255251765251]','{"redaction": 1}','[]',0,0,1.0,1.0,1.0,1.0,NULL,0.39285500042751664);
INSERT INTO "route_tasks" VALUES('20261231-064916-358135','web-captions','The subtitles in `episode.srt` were made for the broadcast version of our documentary.

Convert the broadcast subtitles `episode.srt` to captions for the web player, as `episode.vtt`.

They must be in time with the web version and follow our house rules.',NULL,'media','easy',NULL,'[]','["captions"]','[]','["captions", "changelog", "bank-statements", "redaction", "tl4-logger"]','[1.1257593631744385, 0.11005295813083649, 0.07840321213006973, 0.051217421889305115, 0.036525435745716095]','{"captions": 1}','[]',0,0,1.0,1.0,1.0,1.0,NULL,0.32272199996441486);
CREATE TABLE runs (
	id VARCHAR NOT NULL, 
	created_at VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	origin VARCHAR NOT NULL, 
	juror_version VARCHAR NOT NULL, 
	suite VARCHAR NOT NULL, 
	suite_commit VARCHAR, 
	agent VARCHAR, 
	agent_version VARCHAR, 
	model VARCHAR, 
	uses_model BOOLEAN, 
	sandbox VARCHAR, 
	conditions JSON NOT NULL, 
	repeats INTEGER, 
	spent_usd FLOAT, 
	settings JSON NOT NULL, 
	stopping JSON NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "runs" VALUES('20261231-064912-e3d78e','2026-12-31T06:49:12.878763+00:00','complete','run','0.1.0','examples',NULL,'reader','0.1.0',NULL,0,'local','["none", "flat", "pd"]',2,NULL,'{"tasks": "examples", "task": ["web-captions"], "skillsbench_url": "https://github.com/benchflow-ai/skillsbench", "default_image": "python:3.12-slim", "conditions": ["none", "flat", "pd"], "trials": 2, "seed": 0, "variants_dir": "variants", "preset": "default", "rewriter": null, "agent": "reader", "agent_path": null, "agent_version": null, "command": {}, "max_steps": 100, "model": null, "api_base": null, "reasoning_effort": null, "prices": {}, "provider_wait": 300.0, "budget": null, "judge": ["heuristic"], "judge_api_base": null, "sandbox": "local", "network": "bridge", "concurrency": null, "retries": 2, "allow_env": [], "allow_mount": [], "allow_privileged": false, "withhold": false, "kube_context": null, "namespace": null, "registry": null, "node_wait": null, "pod": {}, "baseline": null, "margin": 0.05, "until_decided": false, "these_tasks": false}','{}');
INSERT INTO "runs" VALUES('20261231-064915-cf5352','2026-12-31T06:49:15.156063+00:00','complete','import','0.1.0','t.csv',NULL,NULL,NULL,'m1',1,NULL,'["old", "new"]',1,NULL,'{}','{}');
INSERT INTO "runs" VALUES('20261231-064915-2170fa','2026-12-31T06:49:15.179315+00:00','complete','import','0.1.0','t.csv',NULL,NULL,NULL,'m2',1,NULL,'["old", "new"]',1,NULL,'{}','{}');
CREATE TABLE score_correlations (
	id INTEGER NOT NULL, 
	scoring_id INTEGER NOT NULL, 
	baseline VARCHAR NOT NULL, 
	condition VARCHAR NOT NULL, 
	metric VARCHAR NOT NULL, 
	tasks INTEGER NOT NULL, 
	groups INTEGER NOT NULL, 
	r FLOAT, 
	ci_low FLOAT, 
	ci_high FLOAT, 
	p_value FLOAT, 
	p_holm FLOAT, 
	reason VARCHAR, 
	PRIMARY KEY (id), 
	FOREIGN KEY(scoring_id) REFERENCES scorings (id)
);
CREATE TABLE scored_skills (
	id INTEGER NOT NULL, 
	scoring_id INTEGER NOT NULL, 
	name VARCHAR NOT NULL, 
	path VARCHAR NOT NULL, 
	digest VARCHAR, 
	task VARCHAR, 
	condition VARCHAR, 
	weakest VARCHAR, 
	scores JSON NOT NULL, 
	percentiles JSON NOT NULL, 
	sections JSON NOT NULL, 
	violations JSON NOT NULL, 
	advice JSON NOT NULL, 
	warnings JSON NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(scoring_id) REFERENCES scorings (id)
);
INSERT INTO "scored_skills" VALUES(1,1,'tl4-logger','suite/cold-chain/environment/skills/tl4-logger','73a7a503092ede5733835c68d05151b2312ee750128468bce28992f71b74c3a2',NULL,NULL,NULL,'{"A1": 1.0, "A2": null, "B1": null, "B2": null, "C1": null, "C2": null, "D1": null}','{"A1": null, "A2": null, "B1": null, "B2": null, "C1": null, "C2": null, "D1": null}','{}','[]','[]','[]');
CREATE TABLE scorings (
	id INTEGER NOT NULL, 
	created_at VARCHAR NOT NULL, 
	juror_version VARCHAR NOT NULL, 
	source VARCHAR NOT NULL, 
	run_id VARCHAR, 
	backbone VARCHAR, 
	revision VARCHAR, 
	directions VARCHAR, 
	metrics JSON NOT NULL, 
	warnings JSON NOT NULL, 
	notes JSON NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "scorings" VALUES(1,'2026-12-31T06:49:17.883519+00:00','0.1.0','suite/cold-chain/environment/skills',NULL,NULL,NULL,NULL,'{"A1": "format validity", "A2": "trigger clarity", "B1": "consistency", "B2": "technical specificity", "C1": "workflow integrity", "C2": "input and output explicitness", "D1": "failure awareness"}','[]','[]');
CREATE TABLE section_uses (
	analysis_id INTEGER NOT NULL, 
	attempt_id INTEGER NOT NULL, 
	section VARCHAR NOT NULL, 
	shown FLOAT NOT NULL, 
	used BOOLEAN, 
	PRIMARY KEY (analysis_id, attempt_id, section), 
	FOREIGN KEY(analysis_id) REFERENCES analyses (id), 
	FOREIGN KEY(attempt_id) REFERENCES attempts (id)
);
INSERT INTO "section_uses" VALUES(1,2,'captions/SKILL.md#captions',1.0,0);
INSERT INTO "section_uses" VALUES(1,2,'captions/SKILL.md#the-two-versions',1.0,0);
INSERT INTO "section_uses" VALUES(1,2,'captions/SKILL.md#convert-broadcast-subtitles-for-the-web',1.0,1);
INSERT INTO "section_uses" VALUES(1,2,'captions/references/house-rules.md#house-rules',1.0,0);
INSERT INTO "section_uses" VALUES(1,2,'captions/SKILL.md#drift-or-offset',1.0,0);
INSERT INTO "section_uses" VALUES(1,2,'captions/SKILL.md#trailers',1.0,1);
INSERT INTO "section_uses" VALUES(1,2,'captions/SKILL.md#srt-and-webvtt',1.0,0);
INSERT INTO "section_uses" VALUES(1,2,'captions/SKILL.md#other-languages',1.0,0);
INSERT INTO "section_uses" VALUES(1,2,'captions/references/translations.md#translations',1.0,0);
INSERT INTO "section_uses" VALUES(1,4,'captions/SKILL.md#captions',1.0,0);
INSERT INTO "section_uses" VALUES(1,4,'captions/SKILL.md#the-two-versions',1.0,0);
INSERT INTO "section_uses" VALUES(1,4,'captions/SKILL.md#convert-broadcast-subtitles-for-the-web',1.0,1);
INSERT INTO "section_uses" VALUES(1,4,'captions/references/house-rules.md#house-rules',1.0,0);
INSERT INTO "section_uses" VALUES(1,4,'captions/SKILL.md#drift-or-offset',1.0,0);
INSERT INTO "section_uses" VALUES(1,4,'captions/SKILL.md#trailers',1.0,1);
INSERT INTO "section_uses" VALUES(1,4,'captions/SKILL.md#srt-and-webvtt',1.0,0);
INSERT INTO "section_uses" VALUES(1,4,'captions/SKILL.md#other-languages',1.0,0);
INSERT INTO "section_uses" VALUES(1,4,'captions/references/translations.md#translations',1.0,0);
INSERT INTO "section_uses" VALUES(1,3,'captions/SKILL.md#captions',1.0,0);
INSERT INTO "section_uses" VALUES(1,3,'captions/SKILL.md#convert-broadcast-subtitles-for-the-web',1.0,1);
INSERT INTO "section_uses" VALUES(1,3,'captions/SKILL.md#trailers',1.0,1);
INSERT INTO "section_uses" VALUES(1,3,'captions/SKILL.md#other-languages',1.0,0);
INSERT INTO "section_uses" VALUES(1,3,'captions/references/house-rules.md#house-rules',1.0,0);
INSERT INTO "section_uses" VALUES(1,3,'captions/SKILL.md#the-two-versions',1.0,0);
INSERT INTO "section_uses" VALUES(1,6,'captions/SKILL.md#captions',1.0,0);
INSERT INTO "section_uses" VALUES(1,6,'captions/SKILL.md#convert-broadcast-subtitles-for-the-web',1.0,1);
INSERT INTO "section_uses" VALUES(1,6,'captions/SKILL.md#trailers',1.0,1);
INSERT INTO "section_uses" VALUES(1,6,'captions/SKILL.md#other-languages',1.0,0);
INSERT INTO "section_uses" VALUES(1,6,'captions/references/house-rules.md#house-rules',1.0,0);
INSERT INTO "section_uses" VALUES(1,6,'captions/SKILL.md#the-two-versions',1.0,0);
CREATE TABLE skill_files (
	analysis_id INTEGER NOT NULL, 
	task VARCHAR NOT NULL, 
	condition VARCHAR NOT NULL, 
	skill VARCHAR NOT NULL, 
	path VARCHAR NOT NULL, 
	role VARCHAR NOT NULL, 
	PRIMARY KEY (analysis_id, task, condition, skill, path), 
	FOREIGN KEY(analysis_id) REFERENCES analyses (id)
);
INSERT INTO "skill_files" VALUES(1,'web-captions','flat','captions','SKILL.md','root');
INSERT INTO "skill_files" VALUES(1,'web-captions','flat','captions','scripts/convert.py','helper');
INSERT INTO "skill_files" VALUES(1,'web-captions','pd','captions','SKILL.md','root');
INSERT INTO "skill_files" VALUES(1,'web-captions','pd','captions','references/drift-or-offset.md','reference');
INSERT INTO "skill_files" VALUES(1,'web-captions','pd','captions','references/house-rules.md','reference');
INSERT INTO "skill_files" VALUES(1,'web-captions','pd','captions','references/srt-and-webvtt.md','reference');
INSERT INTO "skill_files" VALUES(1,'web-captions','pd','captions','references/the-two-versions.md','reference');
INSERT INTO "skill_files" VALUES(1,'web-captions','pd','captions','references/translations.md','reference');
INSERT INTO "skill_files" VALUES(1,'web-captions','pd','captions','scripts/convert.py','helper');
CREATE TABLE tasks (
	run_id VARCHAR NOT NULL, 
	task VARCHAR NOT NULL, 
	digest VARCHAR, 
	category VARCHAR, 
	difficulty VARCHAR, 
	tags JSON NOT NULL, 
	image VARCHAR, 
	limits JSON NOT NULL, 
	refusal VARCHAR, 
	notes JSON NOT NULL, 
	PRIMARY KEY (run_id, task), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "tasks" VALUES('20261231-064912-e3d78e','web-captions','sha256:2d8b259613f6396096f97ab3658424e60145e6d2a400f09c211639e9969f2b4a','media','easy','["subtitles", "webvtt"]','local','{"asked": {"cpus": 1.0, "memory_mb": 1024, "storage_mb": null}, "applied": {"cpus": 1.0, "memory_mb": 1024, "storage_mb": null}}',NULL,'[]');
INSERT INTO "tasks" VALUES('20261231-064915-cf5352','a',NULL,NULL,NULL,'[]',NULL,'{}',NULL,'[]');
INSERT INTO "tasks" VALUES('20261231-064915-2170fa','a',NULL,NULL,NULL,'[]',NULL,'{}',NULL,'[]');
CREATE TABLE test_results (
	id INTEGER NOT NULL, 
	attempt_id INTEGER NOT NULL, 
	name VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	message VARCHAR, 
	PRIMARY KEY (id), 
	FOREIGN KEY(attempt_id) REFERENCES attempts (id)
);
CREATE TABLE trial_analyses (
	analysis_id INTEGER NOT NULL, 
	attempt_id INTEGER NOT NULL, 
	witnesses VARCHAR, 
	witness_disagreements INTEGER, 
	resources_touched INTEGER, 
	resources_in_trajectory INTEGER, 
	accesses INTEGER, 
	failed_accesses INTEGER, 
	root_first BOOLEAN, 
	steps INTEGER, 
	skill_steps INTEGER, 
	early_steps INTEGER, 
	middle_steps INTEGER, 
	late_steps INTEGER, 
	assessable INTEGER, 
	unjudged INTEGER, 
	uptake_events INTEGER, 
	misapplied INTEGER, 
	opened_unused INTEGER, 
	references_offered INTEGER, 
	references_unopened INTEGER, 
	sections INTEGER, 
	sections_seen INTEGER, 
	sections_used INTEGER, 
	judge_agreement FLOAT, 
	PRIMARY KEY (analysis_id, attempt_id), 
	FOREIGN KEY(analysis_id) REFERENCES analyses (id), 
	FOREIGN KEY(attempt_id) REFERENCES attempts (id)
);
INSERT INTO "trial_analyses" VALUES(1,2,'trajectory',NULL,2,2,2,0,1,3,2,1,1,0,2,0,2,0,0,0,0,9,9,2,NULL);
INSERT INTO "trial_analyses" VALUES(1,4,'trajectory',NULL,2,2,2,0,1,3,2,1,1,0,2,0,2,0,0,0,0,9,9,2,NULL);
INSERT INTO "trial_analyses" VALUES(1,1,'trajectory',NULL,0,0,0,0,NULL,1,0,0,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL,NULL);
INSERT INTO "trial_analyses" VALUES(1,5,'trajectory',NULL,0,0,0,0,NULL,1,0,0,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL,NULL);
INSERT INTO "trial_analyses" VALUES(1,3,'trajectory',NULL,4,4,4,0,1,5,4,2,1,1,4,0,2,0,2,5,3,9,6,2,NULL);
INSERT INTO "trial_analyses" VALUES(1,6,'trajectory',NULL,4,4,4,0,1,5,4,2,1,1,4,0,2,0,2,5,3,9,6,2,NULL);
CREATE TABLE variants (
	run_id VARCHAR NOT NULL, 
	task VARCHAR NOT NULL, 
	condition VARCHAR NOT NULL, 
	digest VARCHAR, 
	path VARCHAR, 
	evidence_path VARCHAR, 
	preserved BOOLEAN, 
	findings JSON NOT NULL, 
	notes JSON NOT NULL, 
	PRIMARY KEY (run_id, task, condition), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "variants" VALUES('20261231-064912-e3d78e','web-captions','flat','sha256:e063533c02d4443f7899ad6ace9c2e5ab439e68bfa63361c6d1797ad8de181fb','bundles/e063533c02d4443f7899ad6a','bundles/dcae0b45479cb457bbfb0720',1,'[]','[]');
INSERT INTO "variants" VALUES('20261231-064912-e3d78e','web-captions','pd','sha256:6dba774872058eb38ade082b50c33dd040b01a439c2006a0b8b95a30de0da596','bundles/6dba774872058eb38ade082b','bundles/ea0416a9a33d5e23ebdbf334',1,'[]','[]');
CREATE TABLE votes (
	access_id INTEGER NOT NULL, 
	judge VARCHAR NOT NULL, 
	verdict VARCHAR, 
	cited_step INTEGER, 
	quote VARCHAR, 
	reason VARCHAR, 
	questions JSON NOT NULL, 
	PRIMARY KEY (access_id, judge), 
	FOREIGN KEY(access_id) REFERENCES accesses (id)
);
CREATE INDEX ix_analyses_run_id ON analyses (run_id);
CREATE INDEX ix_attempts_import_key ON attempts (import_key);
CREATE UNIQUE INDEX one_result ON attempts (run_id, task, repeat, condition) WHERE state = 'final';
CREATE INDEX accesses_of_trial ON accesses (analysis_id, attempt_id);
CREATE INDEX cached_answer ON judge_calls (question, judge);
CREATE INDEX ix_judge_calls_analysis_id ON judge_calls (analysis_id);
CREATE INDEX ix_test_results_attempt_id ON test_results (attempt_id);
CREATE INDEX ix_scored_skills_scoring_id ON scored_skills (scoring_id);
CREATE INDEX ix_score_correlations_scoring_id ON score_correlations (scoring_id);
CREATE VIEW trial_results AS
SELECT t.run_id, t.task, t.condition, t.repeat, t.outcome, t.reward, t.timed_out, t.error_kind,
       t.tokens_in, t.tokens_out, t.cost_usd, t.seconds, m.resources_touched, m.uptake_events,
       a.judge, t.id AS attempt_id, t.number AS attempts, t.flags, t.graded_by, t.artifacts
FROM attempts AS t
LEFT JOIN trial_analyses AS m
  ON m.attempt_id = t.id
 AND m.analysis_id = (SELECT max(id) FROM analyses WHERE run_id = t.run_id)
LEFT JOIN analyses AS a ON a.id = m.analysis_id
WHERE t.state = 'final';
CREATE VIEW task_deltas AS
SELECT run_id, task, baseline, condition,
       sum(valid) AS pairs,
       avg(CASE WHEN valid THEN baseline_passed END) AS baseline_pass_rate,
       avg(CASE WHEN valid THEN passed END) AS pass_rate,
       avg(CASE WHEN valid THEN passed - baseline_passed END) AS delta,
       avg(CASE WHEN valid THEN resources END) AS resources_delta,
       avg(CASE WHEN valid THEN uptake END) AS uptake_delta,
       avg(CASE WHEN valid THEN cost END) AS cost_delta,
       sum(baseline_lost) AS baseline_errors,
       sum(lost) AS errors
FROM (
    SELECT b.run_id, b.task, b.condition AS baseline, c.condition,
           b.outcome != 'error' AND c.outcome != 'error' AS valid,
           b.outcome = 'passed' AS baseline_passed, c.outcome = 'passed' AS passed,
           b.outcome = 'error' AS baseline_lost, c.outcome = 'error' AS lost,
           c.resources_touched - b.resources_touched AS resources,
           c.uptake_events - b.uptake_events AS uptake,
           c.cost_usd - b.cost_usd AS cost
    FROM trial_results AS b
    JOIN trial_results AS c
      ON c.run_id = b.run_id AND c.task = b.task AND c.repeat = b.repeat
     AND c.condition != b.condition
)
GROUP BY run_id, task, baseline, condition;
CREATE VIEW resource_accesses AS
SELECT t.run_id, t.task, t.condition, t.repeat, x.step, x.skill, x.path, x.kind, x.succeeded,
       x.witness, x.filesystem, x.shown, x.subagent, x.call_id, x.assessable, a.judge, x.verdict,
       x.taken_up, x.cited_step, x.quote, x.reason, x.agreement,
       t.id AS attempt_id, x.id AS access_id
FROM attempts AS t
JOIN accesses AS x
  ON x.attempt_id = t.id
 AND x.analysis_id = (SELECT max(id) FROM analyses WHERE run_id = t.run_id)
JOIN analyses AS a ON a.id = x.analysis_id
WHERE t.state = 'final';
CREATE VIEW trial_metrics AS
SELECT t.run_id, t.task, t.condition, t.repeat, t.id AS attempt_id, t.outcome,
       m.resources_touched, m.resources_in_trajectory, m.accesses, m.failed_accesses,
       m.root_first, m.steps, m.skill_steps,
       1.0 * m.skill_steps / nullif(m.steps, 0) AS skill_step_share,
       1.0 * m.early_steps / nullif(m.skill_steps, 0) AS early_share,
       1.0 * m.middle_steps / nullif(m.skill_steps, 0) AS middle_share,
       1.0 * m.late_steps / nullif(m.skill_steps, 0) AS late_share,
       m.uptake_events,
       1.0 * m.uptake_events / nullif(m.assessable, 0) AS uptake_rate,
       m.misapplied, m.opened_unused, m.references_offered, m.references_unopened,
       m.sections, m.sections_seen, m.sections_used,
       1.0 * m.sections_seen / nullif(m.sections, 0) AS sections_seen_share,
       1.0 * m.sections_used / nullif(m.sections, 0) AS sections_used_share,
       a.judge, m.assessable, m.unjudged, m.judge_agreement, m.witnesses, m.witness_disagreements
FROM attempts AS t
LEFT JOIN trial_analyses AS m
  ON m.attempt_id = t.id
 AND m.analysis_id = (SELECT max(id) FROM analyses WHERE run_id = t.run_id)
LEFT JOIN analyses AS a ON a.id = m.analysis_id
WHERE t.state = 'final';
CREATE VIEW file_usage AS
WITH in_trial AS (
    SELECT run_id, task, condition, skill, path, sum(succeeded) AS accesses,
           max(CASE WHEN succeeded THEN shown END) AS shown,
           coalesce(max(taken_up), 0) AS used,
           coalesce(max(verdict = 'misapplied'), 0) AS misapplied,
           max(assessable) AS assessable,
           max(assessable AND verdict IS NULL) AS open
    FROM resource_accesses
    GROUP BY run_id, task, condition, attempt_id, skill, path
    HAVING sum(succeeded) > 0
), facts AS (
    SELECT run_id, task, condition, skill, path, NULL AS role, 1 AS opened, accesses, shown, used,
           assessable AND NOT (used OR misapplied OR open) AS unused,
           misapplied, open AND NOT used AS unjudged
    FROM in_trial
    UNION ALL
    SELECT a.run_id, f.task, f.condition, f.skill, f.path, f.role, 0, 0, NULL, 0, 0, 0, 0
    FROM analyses AS a
    JOIN skill_files AS f ON f.analysis_id = a.id
    WHERE a.id = (SELECT max(id) FROM analyses WHERE run_id = a.run_id)
), arms AS (
    SELECT run_id, task, condition, count(*) AS trials, max(judge) AS judge
    FROM trial_metrics
    WHERE resources_touched IS NOT NULL
    GROUP BY run_id, task, condition
)
SELECT run_id, task, condition, skill, path, max(role) AS role, trials,
       sum(opened) AS opened, sum(used) AS used, sum(unused) AS unused,
       sum(misapplied) AS misapplied, sum(unjudged) AS unjudged,
       sum(accesses) AS accesses, avg(shown) AS shown, judge
FROM facts
JOIN arms USING (run_id, task, condition)
GROUP BY run_id, task, condition, skill, path;
CREATE VIEW task_dimensions AS
WITH arms AS (
    SELECT t.run_id, t.task, t.condition, count(*) AS trials,
           sum(t.outcome = 'passed') AS passes,
           avg(t.outcome = 'passed') AS pass_rate, avg(t.reward) AS mean_reward,
           avg(t.seconds) AS seconds, avg(t.tokens_in + t.tokens_out) AS tokens,
           avg(t.cost_usd) AS cost_usd,
           avg(m.resources_touched) AS resources_touched, avg(m.root_first) AS root_first,
           avg(m.skill_step_share) AS skill_step_share, avg(m.early_share) AS early_share,
           avg(m.middle_share) AS middle_share, avg(m.late_share) AS late_share,
           avg(m.uptake_events) AS uptake_events, avg(m.uptake_rate) AS uptake_rate,
           avg(m.opened_unused) AS opened_unused,
           avg(m.references_unopened) AS references_unopened,
           avg(m.sections_seen_share) AS sections_seen_share,
           avg(m.sections_used_share) AS sections_used_share,
           max(m.judge) AS judge
    FROM attempts AS t
    JOIN trial_metrics AS m ON m.attempt_id = t.id
    WHERE t.outcome != 'error'
    GROUP BY t.run_id, t.task, t.condition
)
SELECT a.run_id, a.task, a.condition, a.trials, a.passes,
       a.pass_rate, a.mean_reward,
       (a.pass_rate - n.pass_rate) / nullif(1 - n.pass_rate, 0) AS normalised_gain,
       a.seconds, a.tokens, a.cost_usd,
       a.seconds / nullif(a.pass_rate, 0) AS seconds_per_pass,
       a.tokens / nullif(a.pass_rate, 0) AS tokens_per_pass,
       a.cost_usd / nullif(a.pass_rate, 0) AS cost_per_pass,
       a.resources_touched, a.root_first, a.skill_step_share,
       a.early_share, a.middle_share, a.late_share,
       a.uptake_events, a.uptake_rate, a.opened_unused, a.references_unopened,
       a.sections_seen_share, a.sections_used_share, a.judge
FROM arms AS a
LEFT JOIN arms AS n
  ON n.run_id = a.run_id AND n.task = a.task AND n.condition = 'none' AND a.condition != 'none';
CREATE VIEW judge_votes AS
SELECT x.run_id, x.task, x.condition, x.repeat, x.step, x.skill, x.path, x.kind,
       v.judge, v.verdict, v.cited_step, v.quote, v.reason, x.attempt_id, x.access_id
FROM resource_accesses AS x
JOIN votes AS v ON v.access_id = x.access_id;
CREATE VIEW judge_costs AS
SELECT a.run_id, c.judge, c.prompt_version, count(*) AS calls, count(c.problem) AS refused,
       CASE WHEN count(c.tokens_in) = count(*) THEN sum(c.tokens_in) END AS tokens_in,
       CASE WHEN count(c.tokens_out) = count(*) THEN sum(c.tokens_out) END AS tokens_out,
       CASE WHEN count(c.cost_usd) = count(*) THEN sum(c.cost_usd) END AS cost_usd
FROM judge_calls AS c
JOIN analyses AS a ON a.id = c.analysis_id
GROUP BY a.run_id, c.judge, c.prompt_version;
CREATE VIEW section_usage AS
SELECT t.run_id, t.task, t.condition, s.section,
       sum(s.shown >= 0.5) AS seen,
       coalesce(sum(s.used), 0) AS used, sum(s.used IS NULL) AS unjudged
FROM attempts AS t
JOIN section_uses AS s
  ON s.attempt_id = t.id
 AND s.analysis_id = (SELECT max(id) FROM analyses WHERE run_id = t.run_id)
WHERE t.state = 'final'
GROUP BY t.run_id, t.task, t.condition, s.section;
CREATE VIEW suite_deltas AS
SELECT run_id, baseline, condition, count(delta) AS tasks, sum(pairs) AS pairs,
       avg(baseline_pass_rate) AS baseline_pass_rate, avg(pass_rate) AS pass_rate,
       avg(delta) AS delta,
       count(CASE WHEN delta > 0 THEN 1 END) AS wins,
       count(CASE WHEN delta = 0 THEN 1 END) AS ties,
       count(CASE WHEN delta < 0 THEN 1 END) AS losses,
       avg(resources_delta) AS resources_delta, avg(uptake_delta) AS uptake_delta,
       avg(cost_delta) AS cost_delta,
       sum(baseline_errors) AS baseline_errors, sum(errors) AS errors
FROM task_deltas
GROUP BY run_id, baseline, condition;
CREATE VIEW route_results AS
SELECT t.run_id, r.router, r.model, t.task, t.split, t.category, t.difficulty, r.top_k,
       json_extract(t.ranking, '$[0]') AS first_choice, t.ranking, t.gold, t.negatives,
       t.hit_at_1, t.recall_at_k, t.mrr, t.ndcg_at_k, t.negative_hit, t.abstained, t.tied,
       t.failures, t.latency_ms
FROM route_tasks AS t
JOIN route_runs AS r ON r.id = t.run_id;
CREATE VIEW route_metrics AS
SELECT r.id AS run_id, r.created_at, r.router, r.model, r.benchmark, r.split, r.skills, r.top_k,
       count(*) AS tasks, count(t.recall_at_k) AS tasks_with_gold,
       avg(t.hit_at_1) AS hit_at_1, avg(t.recall_at_k) AS recall_at_k, avg(t.mrr) AS mrr,
       avg(t.ndcg_at_k) AS ndcg_at_k, avg(t.negative_hit) AS negative_hit_rate,
       count(t.negative_hit) AS tasks_with_negatives, avg(t.abstained) AS abstention_rate
FROM route_runs AS r
JOIN route_tasks AS t ON t.run_id = r.id
GROUP BY r.id;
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
CREATE VIEW score_uplift AS
SELECT s.run_id, c.scoring_id, s.created_at,
       s.id = (SELECT max(id) FROM scorings WHERE source = s.source) AS latest,
       c.baseline, c.condition, c.metric, c.tasks, c."groups", c.r, c.ci_low, c.ci_high,
       c.p_value, c.p_holm, c.reason, r.uses_model, s.directions
FROM score_correlations AS c
JOIN scorings AS s ON s.id = c.scoring_id
JOIN runs AS r ON r.id = s.run_id;
COMMIT;
PRAGMA application_id = 1247105615;
