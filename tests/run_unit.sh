#!/bin/bash
# Runs every cmocka program named, and ends with those that failed.
set -u

readonly LIMIT_S=300
export UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1

failed=()
for program in "$@"; do
    echo "$program"
    timeout --foreground "$LIMIT_S" "$program" 2>&1 || failed+=("$program")
done

for program in "${failed[@]}"; do
    echo "FAILED: $program"
done
echo "Unit test programs: $# run, ${#failed[@]} failed."
((${#failed[@]} == 0))
