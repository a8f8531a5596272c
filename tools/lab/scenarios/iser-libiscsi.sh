# shellcheck shell=bash
# The read, write and reservation suites of libiscsi's conformance tests, over iser://.
libraries=$(echo "$CACHE"/libiscsi/usr/lib/*-linux-gnu)
suite() {
  "$libraries"/ld-linux* --library-path "$libraries" "$CACHE/libiscsi/usr/bin/iscsi-test-cu" "$@"
}
serve --listen "iser://$ADDRESS:$ISCSI_PORT" --pool-size 128M ram:64M
url=iser://$ADDRESS:$ISCSI_PORT/$IQN/0
suite --list | grep -E '^ALL\.(Read[0-9]+|Write[0-9]+|Pr(in|out)[A-Za-z]+|Reserve6)\.' >"$WORK/tests"
for t in $(cut -d. -f1,2 "$WORK/tests" | uniq); do s=$SECONDS; suite --dataloss --test "$t" "$url" 2>&1 | grep -v '^ *$' || true; echo "$t $((SECONDS-s))"; done
stop_target
