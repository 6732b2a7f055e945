#!/usr/bin/env bash
# Evaluate what the candidate lacks, and commit the results to its branch. The next step gives the verdict.
#
# Outputs: `head` and `before`, the commits to compare; `commit`, the commit of `branch` that gets this job's
# status; `notice`, for the report; and `problem`, which makes the check fail.
set -euo pipefail

source "$GITHUB_ACTION_PATH/action/common.sh"

output() { printf '%s=%s\n' "$1" "$2" >>"$GITHUB_OUTPUT"; }

only_check() {
	echo "::notice title=evalstore::$1"
	output notice "$1"
	exit 0
}

# Write a commit of the tree $1 on the parent $2. Its trailer names the commit $3, which the results are for.
commit() {
	local bot='github-actions[bot]' address='41898282+github-actions[bot]@users.noreply.github.com'
	git -c "user.name=$bot" -c "user.email=$address" commit-tree --no-gpg-sign "$1" -p "$2" \
		-m "Record eval results" -m "Results-for: $3"
}

# Put the commit of results $1 on top of $2. The working directory is left alone, since the eval may have written there.
replay() (
	export GIT_INDEX_FILE
	GIT_INDEX_FILE=$(mktemp -d "$RUNNER_TEMP/evalstore-index.XXXXXX")/index
	git read-tree -i -m --aggressive "$1^" "$2" "$1" && tree=$(git write-tree) && commit "$tree" "$2" "$(results_for "$1")"
)

tree_of() { git rev-parse "$1^{tree}"; }

# Bring in a commit that the checkout may lack.
fetch() {
	local depth=
	! git cat-file -e "$1" 2>/dev/null || return 0
	[ "$(git rev-parse --is-shallow-repository)" != true ] || depth=--depth=1
	git fetch --quiet --no-tags --no-recurse-submodules ${depth:+"$depth"} -- origin "$1" || true
}

# Move `head` on by the results that earlier jobs have pushed for it or its ancestors, so that none is paid for twice.
# The tip before a push gets those for the ancestors, or it would be an older version that the push is compared with.
take_pushed_results() {
	local later each evaluated
	git merge-base --is-ancestor "$head" "$tip" || return 0
	later=$(git rev-list "$head..$tip")
	for each in $(git rev-list --reverse --first-parent --no-merges --grep='^Results-for: ' "$head..$tip"); do
		evaluated=$(results_for "$each")
		if [[ $later != *"$evaluated"* ]] && is_results_commit "$each"; then
			head=$(replay "$each" "$head")
			if [ "$GITHUB_EVENT_NAME" = push ] && [ "$evaluated" != "$started" ] && [[ $STEP_BEFORE == *[!0]* ]]; then
				fetch "$STEP_BEFORE"
				STEP_BEFORE=$(replay "$each" "$STEP_BEFORE")
				output before "$STEP_BEFORE"
			fi
		fi
	done
	[ "$(tree_of "$head")" != "$(tree_of "$tip")" ] || head=$tip
}

# Push the commit $1 and print it. If the branch has moved, push a copy on top of that instead. Never force.
publish() {
	local pushed
	for _ in 1 2 3 4 5; do
		tip=$(fetch_tip "$branch") || continue
		pushed=$1
		[ "$(git rev-parse "$1^")" = "$tip" ] || pushed=$(replay "$1" "$tip") || return 1
		if git push --quiet --no-verify origin "$pushed:$branch"; then
			echo "$pushed"
			return 0
		fi
	done
	return 1
}

if [ -n "$STEP_HEAD_INPUT" ]; then
	echo "::error title=evalstore::'run' evaluates the commit that started the workflow, so leave out 'head'."
	exit 2
fi

branch=
if [ -n "$STEP_HEAD" ]; then
	if [ "$STEP_HEAD_REPOSITORY" != "$GITHUB_REPOSITORY" ]; then
		only_check "A fork gets no keys and cannot be pushed to, so only its committed results were checked. To have it \
evaluated, a maintainer can review it and push it to a branch of this repository."
	fi
	branch=refs/heads/$STEP_HEAD_BRANCH
	fetch "$STEP_HEAD"
elif [[ $GITHUB_REF == refs/heads/* && $GITHUB_EVENT_NAME != merge_group ]]; then
	branch=$GITHUB_REF
fi
started=$(git rev-parse "${STEP_HEAD:-HEAD}")
head=$started

if [ -n "$branch" ]; then
	tip=$(fetch_tip "$branch") || only_check "The branch could not be fetched, so only committed results were checked."
	take_pushed_results
	output head "$head"
	if [ -n "$STEP_HEAD" ] && [ "$head" != "$tip" ]; then
		only_check "The pull request has a newer commit, so this one was not evaluated."
	fi
	# A name that cannot have moved meanwhile, so that only a lack of permission fails.
	if ! git push --quiet --no-verify --dry-run origin "$tip:refs/heads/evalstore-permission-check"; then
		only_check "Results could not be pushed, so nothing was evaluated. The job needs \`contents: write\`, and a \
checkout that keeps its credentials."
	fi
	# Even with nothing to commit, the job leaves a status: another job may push results on top.
	[ "$head" != "$tip" ] || output commit "$head"
	output branch "$branch"
fi

git checkout --quiet --detach "$head"
choose_baseline
code=0
python -m evalstore run ${baseline[@]+"${baseline[@]}"} ${STEP_MAX_CALLS:+"--max-calls=$STEP_MAX_CALLS"} >/dev/null || code=$?
[ "$code" -le 1 ] || output problem "The eval did not finish. The log of the step Evaluate says why."

# Whatever was paid for is kept: results that block are the truth about this version, and a later job goes on from them.
git reset --quiet -- ':(top,exclude).evalstore'
if git diff --cached --quiet; then
	exit 0
fi
head=$(commit "$(git write-tree)" "$head" "$started")
git reset --quiet --soft "$head"
output head "$head"
if [ -z "$branch" ]; then
	exit 0 # A tag and a merge queue have no branch to push to.
elif pushed=$(publish "$head"); then
	output commit "$pushed"
	output notice "The results are committed to the branch. Run \`git pull\` before you approve a case or push again."
else
	output problem "The results could not be pushed. Let the workflow's token push to the branch, and run the job again."
fi
