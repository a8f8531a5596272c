package io.blockwire.target.storage;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests the reading of a pool's usage. The keys are those of {@code ceph df detail --format json}. */
class CephStorageTest {
    private static final String USAGE = """
        {"pools": [{"name": "open", "stats": {"stored": 100, "max_avail": 900, "quota_bytes": 0}},
                   {"name": "capped", "stats": {"stored": 100, "max_avail": 900, "quota_bytes": 300}},
                   {"name": "over", "stats": {"stored": 400, "max_avail": 900, "quota_bytes": 300}}]}
        """;

    @ParameterizedTest
    @CsvSource({"open, 100, 900", "capped, 100, 200", "over, 400, 0", "absent, -1, -1"})
    void aPoolsFreeSpaceEndsAtItsQuotaOrItsDisks(String pool, long allocated, long free) {
        assertThat(CephStorage.capacityIn(USAGE, pool)).isEqualTo(new Storage.Capacity(allocated, free));
    }
}
