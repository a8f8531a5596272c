# shellcheck shell=bash
# The contract tests of `mvn verify` on verbs, and the library's contract against the kernel's target over RDMA and TCP.
start_nvmet rdma "$ADDRESS"
peers=$NVMET_URI//1
start_nvmet tcp "$ADDRESS"
test_java -Dblockwire.test.verbs="$ADDRESS" -Dblockwire.test.peers="$peers $NVMET_URI//2" -Dorg.slf4j.simpleLogger.defaultLogLevel=error \
  org.junit.platform.console.ConsoleLauncher execute --disable-banner --disable-ansi-colors --fail-if-no-tests \
  --include-engine junit-jupiter --include-classname '.*ContractTest' --select-package io.blockwire | tee "$WORK/junit.out"
report "$(grep -E 'tests (successful|aborted|failed)' "$WORK/junit.out" | tr -d '[]' | xargs)"
