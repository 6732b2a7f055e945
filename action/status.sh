#!/usr/bin/env bash
# Give the checked commit its status, and then give the branch's tip the statuses of every job.
#
# The order matters. Of a job that sets a status and one that pushes results, the later sees what the earlier did.
set -euo pipefail

source "$GITHUB_ACTION_PATH/action/common.sh"

python -m evalstore.integrations.commit_status

tip=$(fetch_tip "$STEP_BRANCH") || exit 0 # The branch may have been merged and deleted.
earlier=()
commit=$tip
while is_results_commit "$commit"; do
	commit=$(git rev-parse "$commit^")
	earlier+=("$commit")
done
[ "$commit" = "$tip" ] || python -m evalstore.integrations.commit_status "$tip" "${earlier[@]}"
