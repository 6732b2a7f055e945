# What the action's steps share. It is read with `source`.

# Isolated, so that no file of the checkout can pass for a module.
python() { "$STEP_PYTHON" -I "$@"; }

require_flag() {
	case $2 in
	true | false) ;;
	*) echo "::error title=evalstore::The input '$1' must be true or false." && exit 2 ;;
	esac
}

fetch_tip() { git fetch --quiet --no-tags --no-recurse-submodules -- origin "$1" && git rev-parse FETCH_HEAD; }

results_for() { git log -1 --format='%(trailers:key=Results-for,valueonly)' "$1"; }

# Whether a job made this commit, and it adds nothing but results.
is_results_commit() { [ -n "$(results_for "$1")" ] && git diff --quiet "$1^" "$1" -- ':(top,exclude).evalstore' 2>/dev/null; }

# Set `baseline` to the options that name it and the suite. evalstore fetches what the checkout lacks.
choose_baseline() {
	local base=${STEP_BASE:-${STEP_DEFAULT_BRANCH:+refs/heads/$STEP_DEFAULT_BRANCH}} branch
	[ "$base" != "${GITHUB_BASE_REF:-}" ] || base=${base:+refs/heads/$base} # A branch, whatever else goes by its name.
	branch=${base#refs/heads/}
	baseline=()
	if [ "$GITHUB_EVENT_NAME" = push ] && [ "$GITHUB_REF" = "refs/heads/${branch#origin/}" ] && [ -n "$STEP_BEFORE" ]; then
		baseline+=("--against=$STEP_BEFORE") # The base branch already contains a push to it.
	elif [ -n "$base" ]; then
		baseline+=("--base=$base")
	fi
	[ -z "$STEP_SUITE" ] || baseline+=("--suite=$STEP_SUITE")
}
