# shellcheck shell=bash
# The read, write and reservation suites of libiscsi's conformance tests, over iser://.
libraries=$(echo "$CACHE"/libiscsi/usr/lib/*-linux-gnu)
loader=$(echo "$libraries"/ld-linux*)
suite() {
  "$loader" --library-path "$libraries" "$CACHE/libiscsi/usr/bin/iscsi-test-cu" "$@"
}
serve --listen "iser://$ADDRESS:$ISCSI_PORT" --pool-size 128M ram:64M
url=iser://$ADDRESS:$ISCSI_PORT/$IQN/0
suites=$(suite --list | grep -E '^ALL\.(Read[0-9]+|Write[0-9]+|Pr(in|out)[A-Za-z]+|Reserve6)$' | paste -sd,)
tests=$(suite --list | grep -cE "^(${suites//,/|})\.")
suite --dataloss --verbose --test "$suites" "$url" 2>&1 | tee "$WORK/results"
((tests >= 60)) || fail "only $tests tests were found"
expect "the tests that ran, passed and failed" "$(awk '$1 == "tests" { print $3, $4, $5 }' "$WORK/results")" "$tests $tests 0"
if grep -F '[SKIP' "$WORK/results"; then fail "a test skipped"; fi
stop_target
