insist() { for _ in {1..60}; do "$@" && return; sleep 2; done; false; }
