name: juror gate
description: Fail a job when skill routing, a trained router or a run of trials gets worse.

inputs:
  gate:
    description: "'route' runs `juror route gate`, and 'trials' runs `juror gate`."
    default: route
  skill-path:
    description: A folder of skills, or an exported index.
  benchmark-path:
    description: A folder of routing tasks.
  tasks:
    description: A suite, in place of benchmark-path.
  min-recall-at-k:
    description: Block below this Recall@k.
  max-negative-hit-rate:
    description: Block if a greater share of all tasks selects a negative.
  baseline-skill-path:
    description: The skills before the change. Block on any new negative or lost gold skill.
  top-k:
    description: How many skills are selected. The default is 5.
  split:
    description: dev, test or all.
  router:
    description: keyword, embedding, hybrid, gated or cross-encoder.
  embedding-model:
    description: A Hugging Face name, a folder, or 'hashing'.
  release:
    description: Judge this folder of `juror route train`, instead of thresholds.
  blind-path:
    description: Unused tasks, to confirm a release's pilot.
  ledger:
    description: The record of releases.
  db:
    description: The database. The default is runs/juror.db.
  run:
    description: For trials, the run. The default is the latest.
  baseline:
    description: For trials, the condition to compare with.
  against:
    description: For trials, compare each condition with its namesake in this run.
  margin:
    description: For trials, the loss that must be ruled out.
  these-tasks:
    description: For trials, 'true' concludes about these tasks alone.
    default: "false"
  comment:
    description: "'true' posts the summary on the pull request. It needs `pull-requests: write`."
    default: "false"
  output-dir:
    description: Where the reports go.
    default: juror-gate
  upload-artifacts:
    description: "'true' uploads the reports, whatever the verdict."
    default: "false"
  artifact-name:
    description: The upload's name, which must be unique in a workflow run.
    default: juror-gate
  install:
    description: "'base', 'ml' for models and releases, or 'none' to use the juror on the PATH."
    default: base

outputs:
  decision:
    description: The route gate's verdict word, or the trials gate's status. Empty on bad input.
    value: ${{ steps.gate.outputs.decision }}

# Inputs reach the shell only as variables, and juror only as --flag=value, so none is ever code.
runs:
  using: composite
  steps:
    - id: python
      if: inputs.install != 'none'
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - id: install
      name: Install juror
      if: inputs.install != 'none'
      shell: bash
      env:
        INSTALL: ${{ inputs.install }}
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        case $INSTALL in
          base) extra= ;;
          ml) extra='[ml]' ;;
          *) echo "::error::install must be base, ml or none."; exit 2 ;;
        esac
        home=$RUNNER_TEMP/juror-$INSTALL
        "$PYTHON" -I -m venv "$home"
        "$home/bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH$extra"
        echo "juror=$home/bin/juror" >>"$GITHUB_OUTPUT"

    - id: gate
      name: Gate
      shell: bash
      env:
        PROGRAM: ${{ steps.install.outputs.juror }}
        GATE: ${{ inputs.gate }}
        OUTPUT_DIR: ${{ inputs.output-dir }}
        UPLOAD: ${{ inputs.upload-artifacts }}
        COMMENT: ${{ inputs.comment }}
        THESE_TASKS: ${{ inputs.these-tasks }}
        FLAG_SKILL_PATH: ${{ inputs.skill-path }}
        FLAG_BENCHMARK_PATH: ${{ inputs.benchmark-path }}
        FLAG_TASKS: ${{ inputs.tasks }}
        FLAG_MIN_RECALL_AT_K: ${{ inputs.min-recall-at-k }}
        FLAG_MAX_NEGATIVE_HIT_RATE: ${{ inputs.max-negative-hit-rate }}
        FLAG_BASELINE_SKILL_PATH: ${{ inputs.baseline-skill-path }}
        FLAG_TOP_K: ${{ inputs.top-k }}
        FLAG_SPLIT: ${{ inputs.split }}
        FLAG_ROUTER: ${{ inputs.router }}
        FLAG_EMBEDDING_MODEL: ${{ inputs.embedding-model }}
        FLAG_RELEASE: ${{ inputs.release }}
        FLAG_BLIND_PATH: ${{ inputs.blind-path }}
        FLAG_LEDGER: ${{ inputs.ledger }}
        FLAG_DB: ${{ inputs.db }}
        FLAG_RUN: ${{ inputs.run }}
        FLAG_BASELINE: ${{ inputs.baseline }}
        FLAG_AGAINST: ${{ inputs.against }}
        FLAG_MARGIN: ${{ inputs.margin }}
      run: |
        fail() { echo "::error::$1"; exit 2; }
        [[ $OUTPUT_DIR ]] || fail "output-dir must name a folder."
        [[ $OUTPUT_DIR == /* ]] || OUTPUT_DIR=./$OUTPUT_DIR
        case $GATE in
          route) command=(route gate "--output-dir=$OUTPUT_DIR") key=decision ;;
          trials)
            command=(gate "--markdown=$OUTPUT_DIR/gate-report.md" "--junit=$OUTPUT_DIR/gate.xml")
            key=status ;;
          *) fail "gate must be route or trials." ;;
        esac
        [[ $UPLOAD =~ ^(true|false|)$ ]] || fail "upload-artifacts must be true or false."
        [[ $COMMENT =~ ^(true|false|)$ ]] || fail "comment must be true or false."
        case $THESE_TASKS in
          true) command+=(--these-tasks) ;;
          false | "") ;;
          *) fail "these-tasks must be true or false." ;;
        esac
        # juror refuses a flag of the other gate, so no input is silently ignored.
        for flag in skill-path benchmark-path tasks min-recall-at-k max-negative-hit-rate \
          baseline-skill-path top-k split router embedding-model release blind-path ledger \
          db run baseline against margin; do
          variable=FLAG_$(tr 'a-z-' 'A-Z_' <<<"$flag")
          if [[ ${!variable} ]]; then command+=("--$flag=${!variable}"); fi
        done

        # The log quotes inputs and prompts, which the runner must not take for its commands.
        exec 2>&1 # The runner reads two streams in no fixed order.
        token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$token"
        trap 'echo "::$token::"' EXIT
        status=0
        report=$("${PROGRAM:-juror}" "${command[@]}" --json) || status=$?
        if ((status > 1)) || [[ -z $report ]]; then exit 2; fi

        if [[ $GATE == trials ]]; then
          printf '%s\n' "$report" >"$OUTPUT_DIR/gate-report.json"
          cat "$OUTPUT_DIR/gate-report.md" >>"$GITHUB_STEP_SUMMARY"
        fi
        cat "$OUTPUT_DIR/gate-report.md"
        decision=$(sed -n "s/^  \"$key\": \"\([A-Za-z_]*\)\",\$/\1/p" <<<"$report")
        echo "decision=$decision" >>"$GITHUB_OUTPUT"
        exit "$status"

    - id: comment
      name: Comment on the pull request
      if: ${{ !cancelled() && inputs.comment == 'true' && steps.gate.outputs.decision != '' && github.event.pull_request }}
      shell: bash
      env:
        GH_TOKEN: ${{ github.token }}
        GH_REPO: ${{ github.repository }}
        NUMBER: ${{ github.event.pull_request.number }}
        OUTPUT_DIR: ${{ inputs.output-dir }}
      run: |
        [[ $OUTPUT_DIR == /* ]] || OUTPUT_DIR=./$OUTPUT_DIR
        # GitHub takes 65,536 characters. A fork's token may not write, which must not fail the gate.
        head -c 60000 "$OUTPUT_DIR/gate-report.md" | gh pr comment "$NUMBER" --body-file - ||
          echo "::warning::The summary was not posted. The job needs 'pull-requests: write'."

    - name: Upload the reports
      if: ${{ !cancelled() && inputs.upload-artifacts == 'true' && steps.gate.outputs.decision != '' }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact-name }}
        include-hidden-files: true # Or an output-dir such as .gate would upload nothing.
        path: |
          ${{ inputs.output-dir }}/gate-report.*
          ${{ inputs.output-dir }}/results.jsonl
          ${{ inputs.output-dir }}/gate.xml
