#!/usr/bin/env bash
# Check the candidate and write the reports. The exit code is an output, so that a block still gets its comment.
set -euo pipefail

source "$GITHUB_ACTION_PATH/action/common.sh"

require_flag full "$STEP_FULL"
require_flag run "$STEP_RUN"
choose_baseline

options=("--head=${STEP_HEAD:-HEAD}" ${baseline[@]+"${baseline[@]}"})
[ "$STEP_FULL" = false ] || options+=(--full)
check() { python -m evalstore check "${options[@]}" "$@"; }

reports=$(mktemp -d "$RUNNER_TEMP/evalstore-reports.XXXXXX")
code=0
check --format json >"$reports/report.json" 2>"$reports/error.txt" || code=$?
# Results that are incomplete, or that never reached the branch, must not let it be merged.
[ -z "$STEP_PROBLEM" ] || { code=2 && echo "$STEP_PROBLEM" >"$reports/error.txt"; }
if [ "$code" -le 1 ] && [ -s "$reports/report.json" ]; then
	verdict=$(python -c 'import json, sys; print(json.load(sys.stdin)["verdict"], end="")' <"$reports/report.json")
	check || [ $? = 1 ]
	check --format github || [ $? = 1 ]
	check --format markdown >"$reports/report.md" || [ $? = 1 ]
	check --format junit >"$reports/junit.xml" || [ $? = 1 ]
else
	code=2 verdict=error
	cat "$reports/error.txt" >&2
	echo "::error title=evalstore::The check could not run. The log of this step says why."
	{
		printf '### evalstore could not run\n\n'
		head -n 20 "$reports/error.txt" | cut -c 1-1000 | sed 's/^/    /'
	} >"$reports/report.md"
fi
[ -z "$STEP_NOTICE" ] || printf '\n%s\n' "$STEP_NOTICE" >>"$reports/report.md"
cat "$reports/report.md" >>"$GITHUB_STEP_SUMMARY"
printf 'code=%s\nverdict=%s\nreports=%s\n' "$code" "$verdict" "$reports" >>"$GITHUB_OUTPUT"

# The branch may have moved on while the eval ran, and then the commit that got the results has a verdict of its own.
if [ -n "$STEP_RESULTS_COMMIT" ]; then
	if [ "$STEP_RESULTS_COMMIT" != "$STEP_HEAD" ] && [ -z "$STEP_PROBLEM" ]; then
		code=0
		check "--head=$STEP_RESULTS_COMMIT" >/dev/null || code=$?
	fi
	echo "results-code=$code" >>"$GITHUB_OUTPUT"
fi
