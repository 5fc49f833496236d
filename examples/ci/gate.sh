#!/bin/sh
# Gate a commit with only curl and jq:  gate.sh PROJECT BRANCH COMMIT
# It reads CHERRYGATE_URL and CHERRYGATE_TOKEN, and exits as `cherrygate gate --wait` does.
set -u

# The header comes through standard input, which keeps the token out of the process list.
api() {
    path=$1
    shift
    answer=$(printf 'Authorization: Bearer %s' "$CHERRYGATE_TOKEN" |
        curl --silent --show-error --fail-with-body --header @- "$CHERRYGATE_URL/api/v1$path" "$@")
    case $? in
        0) return ;;
        22) field .error.message >&2; [ "$(field .error.code)" = unavailable ] || exit 2 ;;
    esac
    exit 3
}

field() {
    printf '%s' "$answer" | jq --raw-output "$1"
}

question=$(jq --null-input --arg project "$1" --arg branch "$2" --arg commit "$3" '$ARGS.named')
api /verdicts --header 'Content-Type: application/json' --data "$question"
while [ "$(field .status)" = pending ]; do
    api "/verdicts/$(field .id)/latest?wait=50"
done

field '"\(.status): \(.explanation)", .url'
case $(field .status) in
    pass | waived | overridden) exit 0 ;;
    fail) exit 1 ;;
    *) exit 3 ;;
esac
