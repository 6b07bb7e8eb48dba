import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from juror.analysis.judged_trial import JudgedTrial
from juror.analysis.measures import measure_trial
from juror.trajectories.artifacts import Witness, WitnessedFile
from tests.analysis.making import (
    FILES,
    HOME,
    ROUNDING,
    SHELF,
    bash,
    call,
    reached,
    says,
    trajectory,
    trial_of,
    write_skills,
)

GUIDE = f"{HOME}/references/rounding.md"
READ_GUIDE = "read references/rounding.md"
REJECTED = "<tool_use_error>InputValidationError</tool_use_error>"


def measured(trial):
    return measure_trial(JudgedTrial(trial, [], has_judge=False))


@pytest.fixture
def skills(tmp_path):
    return write_skills(tmp_path / "skills")


@pytest.fixture(params=["with the skills", "from the log alone"])
def perhaps_skills(request, skills):
    return skills if request.param == "with the skills" else None


def body(folder=HOME):
    return says(f"Base directory for this skill: {folder}\n\n# Ledger", "user")


def test_an_activation_and_its_body_are_one_access(perhaps_skills):
    trial = trial_of(call("Skill", "Launching", skill="ledger"), body(), skills=perhaps_skills)
    [access] = trial.accesses
    assert (str(access.resource), access.kind, access.shown) == ("ledger/SKILL.md", "activate", 1)
    assert access.turn.step == 2


def test_an_activation_with_a_wrong_argument_is_a_failed_attempt(perhaps_skills):
    trial = trial_of(call("Skill", REJECTED, failed=True, name="ledger"), skills=perhaps_skills)
    assert (reached(trial), reached(trial, False)) == ([], ["activate SKILL.md"])


@pytest.mark.parametrize("name", ["ledger-rules", "finance:ledger", "/ledger"])
def test_a_skill_is_found_by_each_of_its_names(skills, name):
    [access] = trial_of(call("Skill", "Launching", skill=name), skills=skills).accesses
    assert access.resource.skill == "ledger"


def test_a_body_without_a_call_is_an_activation(perhaps_skills):
    assert reached(trial_of(body(), skills=perhaps_skills)) == ["activate SKILL.md"]


def test_a_slash_command_activates_once_with_or_without_its_body(skills):
    assert reached(trial_of(task="/ledger go", skills=skills)) == ["activate SKILL.md"]
    assert reached(trial_of(body(), task="/ledger go", skills=skills)) == ["activate SKILL.md"]
    assert reached(trial_of(task="/ledger go", skills=skills, agent="builtin")) == []


def test_one_skill_under_two_roots_is_one_skill(perhaps_skills):
    other = "/logs/agent/sessions/skills/ledger"
    steps = [bash(f"python3 {root}/scripts/total.py") for root in (HOME, other)]
    trial = trial_of(body(other), *steps, skills=perhaps_skills)
    assert reached(trial)[1:] == ["execute scripts/total.py"] * 2
    assert measured(trial)["resources_touched"] == 2


def test_a_projects_own_skills_folder_is_not_taken_for_a_skill():
    assert trial_of(bash("cat /app/src/skills/magic/fireball.py", "pass")).accesses == []


def test_a_file_that_the_task_copied_elsewhere_is_still_the_skills(skills):
    places = {"/opt/add.py": "ledger/scripts/total.py", "/srv/help": "ledger/references"}
    step = bash("python3 /opt/add.py; cat /srv/help/audit.md")
    assert reached(trial_of(step, skills=skills, skill_places=places)) == [
        "execute scripts/total.py",
        "read references/audit.md",
    ]


def test_home_and_pythonpath_come_from_the_trial(skills):
    trial = trial_of(
        call("shell", "1", command="python3 -c 'import total'; head ~/s/ledger/assets/rates.csv"),
        skills=skills,
        skill_places={"/home/ann/s": ""},
        home="/home/ann",
        env={"PYTHONPATH": "/lib:/home/ann/s/ledger/scripts"},
    )
    assert reached(trial) == ["import scripts/total.py", "read assets/rates.csv"]


@pytest.mark.parametrize(
    ("tool", "output", "expected"),
    [
        ("Bash", "", [READ_GUIDE]),
        ("Bash", "Shell cwd was reset to /root", []),
        ("shell", "", []),
    ],
)
def test_the_working_directory_lasts_as_it_does_for_the_agent(skills, tool, output, expected):
    steps = [call(tool, output, command=f"cd {HOME}"), call(tool, "x", command="cat references/r*")]
    assert reached(trial_of(*steps, skills=skills)) == expected


def test_a_missing_interpreter_makes_a_failed_attempt(perhaps_skills):
    step = bash(f"python {HOME}/scripts/total.py", "bash: python: command not found", failed=True)
    trial = trial_of(step, skills=perhaps_skills)
    assert (reached(trial), reached(trial, False)) == ([], ["execute scripts/total.py"])


@pytest.mark.parametrize(
    "error",
    [
        f'Traceback (most recent call last):\n  File "{HOME}/scripts/total.py", line 1\n'
        "FileNotFoundError: [Errno 2] No such file or directory: 'rows.csv'",
        "total.py: error: rows.csv does not exist",
        f"{HOME}/scripts/total.py: line 2: bc: command not found",
    ],
)
def test_a_helper_that_ran_and_failed_was_accessed(skills, error):
    step = bash(f"python3 {HOME}/scripts/total.py", error, failed=True)
    assert reached(trial_of(step, skills=skills)) == ["execute scripts/total.py"]


def test_a_silenced_failure_is_still_a_failure(perhaps_skills):
    step = bash(f"cat {GUIDE} 2>/dev/null", "Exit code 1", failed=True)
    assert reached(trial_of(step, skills=perhaps_skills)) == []


def test_a_script_is_followed_as_last_edited(perhaps_skills):
    code = f"import sys\nsys.path.append('{HOME}/scripts')\nimport json\n"
    trial = trial_of(
        call("Write", "created", file_path="/root/go.py", content=code),
        bash("python3 go.py"),
        call("Edit", "ok", file_path="/root/go.py", old_string="json", new_string="total"),
        bash("python3 go.py"),
        skills=perhaps_skills,
    )
    assert [(a.turn.step, a.kind) for a in trial.accesses] == [(5, "import")]


def test_editing_a_copy_or_adding_a_file_edits_no_resource(skills):
    trial = trial_of(
        bash(f"cp {HOME}/scripts/total.py mine.py; sed -i s/a/b/ mine.py"),
        call("Write", "created", file_path=f"{HOME}/scripts/new.py", content="pass"),
        bash(f"python3 {HOME}/scripts/new.py"),
        call("Edit", "ok", file_path=f"{HOME}/scripts/total.py", old_string="a", new_string="b"),
        skills=skills,
    )
    assert [f"{a.kind} {a.turn.step}" for a in trial.accesses] == ["copy 2", "edit 5"]


def test_node_code_reaches_what_it_requires_and_opens(skills):
    (skills / "ledger/scripts/chart.js").write_text("module.exports = 1\n")
    code = f"require('{HOME}/scripts/chart'); fs.readFileSync('{HOME}/assets/rates.csv')"
    step = bash(f"node -e \"{code}; console.log('{GUIDE}')\"")
    assert reached(trial_of(step, skills=skills)) == [
        "import scripts/chart.js",
        "read assets/rates.csv",
    ]


def test_a_search_tool_reaches_only_the_files_that_it_reports(perhaps_skills):
    found = f"Found 1 file\n{GUIDE}"
    trial = trial_of(call("Grep", found, pattern="yen", path=SHELF), skills=perhaps_skills)
    assert reached(trial) == ["search references/rounding.md"]


@pytest.mark.parametrize(
    "code",
    [
        f'await tools.exec_command({{cmd: "cat references/rounding.md", workdir: "{HOME}"}})',
        f"const dir = '{HOME}', cmd = `cat ${{dir}}/references/` + 'rounding.md';\n"
        "// tools.exec_command({cmd: `cat ${dir}/SKILL.md`})\n"
        "text(await tools.exec_command({cmd}))",
        'for (const f of ["rounding"]) '
        f'await tools.exec_command({{"workdir": "{HOME}", "cmd": `cat references/${{f}}.md`}})',
        '["rounding.md"].map(f => '
        f"tools.exec_command({{cmd: `cat ${{f}}`, workdir: '{HOME}/references'}}))",
    ],
)
def test_codexs_javascript_is_read_when_the_log_has_no_commands(skills, code):
    step = call("exec", json.dumps({"exit_code": 0, "output": ROUNDING}), input=code)
    [access] = trial_of(step, skills=skills, agent="codex").accesses
    assert (access.resource.path, access.shown) == ("references/rounding.md", 1)


def test_the_commands_that_codex_recorded_are_preferred_to_its_javascript(skills):
    ran = {"commands": [{"command": ["bash", "-lc", "cat assets/rates.csv"], "workdir": HOME}]}
    step = call("exec", "JPY", facts=ran, input="await tools.exec_command(computed())")
    assert reached(trial_of(step, skills=skills)) == ["read assets/rates.csv"]


def test_codexs_stdout_is_placed_by_what_the_command_showed(skills):
    commands = [
        (f"cat {HOME}/SKILL.md", FILES["SKILL.md"]),
        ("cat references/rounding.md", ROUNDING),
        ("cat references/audit.md", "the task's own file of that name"),
        ("python3 scripts/total.py", "3"),
    ]
    steps = [call("command_execution", output, command=command) for command, output in commands]
    assert reached(trial_of(*steps, skills=skills, agent="codex")) == [
        "read SKILL.md",
        READ_GUIDE,
        "execute scripts/total.py",
    ]


def test_a_patch_edits(skills):
    patch = f"*** Begin Patch\n*** Update File: {HOME}/scripts/total.py\n-a\n+b\n*** End Patch"
    assert reached(trial_of(call("apply_patch", "Done", input=patch), skills=skills)) == [
        "edit scripts/total.py"
    ]


def test_a_subagents_access_is_placed_at_the_step_that_started_it(perhaps_skills):
    child = trajectory(call("Read", ROUNDING, file_path=GUIDE), parent_call_id="c3")
    child.trajectory_id = "helper"
    steps = [bash("ls"), call("Agent", "Round to even.", prompt="Look it up."), says("Done.")]
    trial = trial_of(*steps, children=[child], skills=perhaps_skills)
    [access] = trial.accesses
    assert (access.turn.step, access.turn.subagent) == (3, "helper")
    assert trial.turns[-1].text == "Done."


@pytest.mark.parametrize(
    ("output", "lines"),
    [
        (ROUNDING, {0, 2, 4, 6}),
        ("     1\u2192# Rounding\n     2\u2192\n     3\u2192" + ROUNDING.split("\n")[2], {0, 2}),
        ("7:" + ROUNDING.split("\n")[6] + "\r\n", {6}),
        ("7 lines", set()),
    ],
)
def test_what_was_shown_is_measured_from_the_result(skills, output, lines):
    [access] = trial_of(call("Read", output, file_path=GUIDE), skills=skills).accesses
    sizes = [len(line) for line in ROUNDING.split("\n")]
    assert access.lines == lines
    assert access.shown == sum(sizes[line] for line in lines) / sum(sizes)


def test_the_share_shown_is_unknown_without_the_file():
    [access] = trial_of(call("Read", ROUNDING, file_path=GUIDE)).accesses
    assert access.shown is None


def test_reading_a_saved_output_shows_more_of_its_file(skills):
    preview = "Output too large. Full output saved to: /tmp/out/1.txt\n\n# Rounding"
    steps = [bash(f"cat {GUIDE}", preview), call("Read", ROUNDING, file_path="/tmp/out/1.txt")]
    first, second = trial_of(*steps, skills=skills).accesses
    assert first.shown < 0.1 and (second.resource, second.shown) == (first.resource, 1)


def witnessed(skills, *steps, read=(), changed=(), unknown=False, agent="builtin"):
    files = [
        WitnessedFile(
            path=f"{HOME}/{name}",
            source=f"ledger/{name}",
            read=None if unknown else name in read,
            changed=name in changed,
        )
        for name in FILES
    ]
    trial = trial_of(*steps, skills=skills, witness=Witness(files=files), agent=agent)
    rows = [(a.kind, a.resource.path, a.succeeded, a.witness, a.filesystem) for a in trial.accesses]
    return rows, measured(trial)


def test_the_witnesses_are_stored_where_they_agree_and_differ(skills):
    step = bash(f"python3 {HOME}/scripts/total.py {GUIDE}")
    rows, counts = witnessed(skills, step, read=["scripts/total.py", "assets/rates.csv"])
    assert rows == [
        ("execute", "scripts/total.py", True, "both", True),
        ("read", "references/rounding.md", False, "trajectory", False),
        ("read", "assets/rates.csv", True, "filesystem", True),
    ]
    assert (counts["resources_touched"], counts["resources_in_trajectory"]) == (2, 1)
    assert counts["witness_disagreements"] == 2


def test_a_file_system_that_records_nothing_refutes_nothing(skills):
    rows, counts = witnessed(skills, bash(f"python3 {HOME}/scripts/total.py"), unknown=True)
    assert rows == [("execute", "scripts/total.py", True, "trajectory", None)]
    assert counts["witness_disagreements"] is None


def test_a_start_up_scan_is_no_access(skills):
    assert witnessed(skills, read=["SKILL.md"], agent="claude-code")[0] == []
    assert witnessed(skills, read=["SKILL.md"])[0] == [
        ("read", "SKILL.md", True, "filesystem", True)
    ]


def test_a_recursive_search_explains_the_reads_that_it_causes(skills):
    step = bash(f"grep -r yen {HOME}", f"{GUIDE}:{ROUNDING.splitlines()[6]}")
    rows, _ = witnessed(skills, step, read=FILES)
    assert rows == [("search", "references/rounding.md", True, "both", True)]


def test_the_file_system_settles_which_branch_ran(skills):
    step = bash(f"check || python3 {HOME}/scripts/total.py")
    assert witnessed(skills, step)[0] == []
    assert witnessed(skills, step, read=["scripts/total.py"])[0] == [
        ("execute", "scripts/total.py", True, "both", True)
    ]


def test_a_change_that_no_command_names_is_an_edit(skills):
    rows, _ = witnessed(skills, bash("./fixup"), changed=["assets/rates.csv"])
    assert rows == [("edit", "assets/rates.csv", True, "filesystem", True)]


@pytest.mark.parametrize(
    "command",
    [
        "f() { f; f; }; f",
        "a=x; " + "a=$a$a; " * 200 + "cat $a",
        "echo " + "{a,b}" * 60,
        "for a in {0,1}{0,1}{0,1}{0,1}; do " * 8 + "true; " + "done; " * 8,
        "echo " + "$(" * 2000 + ")" * 2000,
        "true && " * 5000 + "true",
        "echo 'import me' > me.py; python3 me.py",
        "python3 -c '" + "(" * 5000 + "'",
        "python3 -c 'x = " + '"a" + ' * 5000 + "1'",
    ],
    ids=range(9),
)
def test_a_runaway_command_ends_and_later_calls_are_still_read(skills, command):
    assert reached(trial_of(bash(command), bash(f"cat {GUIDE}"), skills=skills)) == [READ_GUIDE]


PIECES = (
    "cat cd cp ln mv rm tar grep sed find xargs env timeout uv run python3 node bash eval test "
    "printf head ls source if then elif else fi for in do done while read case esac -c -m -e -r -n "
    "-exec -name -I -- - {} ; && || | & ( ) { } [ ] [[ ]] < > >> 2>&1 <<E <<< $( ` \" ' $x ${x%/*} "
    f"${{x[1]}} x= x+= ! * ** .. ~ # \\ \0 E import open( {HOME} {GUIDE} {HOME}/scripts"
).split(" ")


@given(st.lists(st.lists(st.sampled_from([*PIECES, "\n"]), max_size=12), min_size=20, max_size=20))
def test_any_command_gives_only_files_of_the_skill(commands):
    trial = trial_of(*(bash(" ".join(words)) for words in commands))
    assert {access.resource.skill for access in trial.accesses} <= {"ledger"}


def test_an_unknown_agents_tools_are_known_by_their_arguments(perhaps_skills):
    steps = [
        call("open_document", ROUNDING, path=GUIDE),
        call("do", "1", cmd=f"cat {HOME}/SKILL.md"),
    ]
    assert reached(trial_of(*steps, skills=perhaps_skills)) == [READ_GUIDE, "read SKILL.md"]


def test_an_agent_without_tool_calls_is_followed_by_what_it_was_shown(skills):
    steps = [says("OPEN the skill"), says(FILES["SKILL.md"], "user"), says(ROUNDING, "user")]
    rows, _ = witnessed(skills, *steps, read=["SKILL.md", "references/rounding.md"], agent="mine")
    assert rows == [
        ("read", "SKILL.md", True, "trajectory", None),
        ("read", "references/rounding.md", True, "both", True),
    ]


@pytest.mark.parametrize(
    "refusal",
    [
        "The user doesn't want to proceed with this tool use. The tool use was rejected.",
        "This command requires approval",
        "This Bash command contains multiple operations. The following part requires approval: x",
        "Permission to use Bash with command python3 has been denied.",
        "Claude requested permissions to use Bash, but you haven't granted it yet.",
        "exec command rejected by user",
    ],
)
def test_a_command_that_was_not_allowed_reaches_nothing(perhaps_skills, refusal):
    step = bash(f"python3 {HOME}/scripts/total.py", refusal, failed=True)
    assert reached(trial_of(step, skills=perhaps_skills)) == []


def test_a_search_tool_that_counts_reaches_the_files_with_a_hit(skills):
    found = f"{GUIDE}:1\n{HOME}/SKILL.md:0\n\nFound 1 total occurrence across 1 file."
    step = call("Grep", found, pattern="yen", path=SHELF, output_mode="count")
    assert reached(trial_of(step, skills=skills)) == ["search references/rounding.md"]


@pytest.mark.parametrize(
    "command",
    [
        "for f in rounding audit; do cat $f.md; break; done",
        "for f in *.md; do [[ $f == *audit* ]] && continue; cat $f; done",
        "for f in . rounding.md; do [ -f $f ] || continue; cat $f; done",
        "for f in a; do break; done; cat rounding.md",
        "for f in a; do cat rounding.md; exit; done; cat audit.md",
        "[ -d audit.md ] && cat audit.md; [ -f . ] && cat audit.md; [ -d . ] && cat rounding.md",
        "python3 -c \"open('%s/%s.md' % ('.', 'rounding'))\"",
        "python3 -c \"open('{}.md'.format('rounding'))\"",
    ],
)
def test_loops_tests_and_format_strings_lead_to_the_right_file(skills, command):
    step = bash(f"cd {HOME}/references; {command}")
    assert reached(trial_of(step, skills=skills)) == [READ_GUIDE]


def test_a_line_of_python_ends_at_the_import_that_fails(skills):
    error = (
        'Traceback (most recent call last):\n  File "<string>", line 1, in <module>\n'
        "ModuleNotFoundError: No module named 'pandas'"
    )
    code = f"open('{GUIDE}'); import pandas; pandas.read_csv('{HOME}/assets/rates.csv')"
    step = bash(f'python3 -c "{code}"', error, failed=True)
    assert reached(trial_of(step, skills=skills)) == [READ_GUIDE]
