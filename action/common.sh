# What the action's steps share. It is read with `source`.

# Isolated, so that no file of the checkout can pass for a module.
python() { "$STEP_PYTHON" -I -X utf8 "$@"; }

require_flag() {
	case $2 in
	true | false) ;;
	*) echo "::error title=evalstore::The input '$1' must be true or false." && exit 2 ;;
	esac
}

# Bring in a commit or branch that the checkout may lack. If that fails, `check` says what is missing.
fetch() {
	local source=$1 depth=
	if [[ $1 != *[!0]* ]]; then
		return 0 # Zeros stand for the commit before a first push.
	elif [[ $1 =~ ^[0-9a-f]{40,64}$ ]]; then
		! git cat-file -e "$1" 2>/dev/null || return 0
	elif git rev-parse --quiet --verify --end-of-options "$1^{commit}" >/dev/null; then
		return 0
	elif [[ $1 == refs/* ]]; then
		source=+$1:$1
	elif git ls-remote --exit-code origin "refs/tags/$1" >/dev/null; then
		source=+refs/tags/$1:refs/tags/$1
	else
		source=+refs/heads/${1#origin/}:refs/remotes/origin/${1#origin/}
	fi
	[ "$(git rev-parse --is-shallow-repository)" != true ] || depth=--depth=1
	git fetch --quiet --no-tags --no-recurse-submodules ${depth:+"$depth"} -- origin "$source" || true
}

# Fetch the baseline, and set `baseline` to the options that name it and the suite.
choose_baseline() {
	local how=--base base=$STEP_BASE
	if [ -z "$base" ]; then
		base=$STEP_DEFAULT_BRANCH
		# The default branch already contains a push to it, so that is compared with what was there before.
		if [ "$GITHUB_EVENT_NAME" = push ] && [ "$GITHUB_REF" = "refs/heads/$STEP_DEFAULT_BRANCH" ] && [ -n "$STEP_BEFORE" ]; then
			how=--against base=$STEP_BEFORE
		fi
	fi
	baseline=()
	if [ -n "$base" ]; then
		fetch "$base"
		baseline+=("$how=$base")
	fi
	[ -z "$STEP_SUITE" ] || baseline+=("--suite=$STEP_SUITE")
}
