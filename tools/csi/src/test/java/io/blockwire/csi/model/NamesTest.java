package io.blockwire.csi.model;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.wire.nvme.Nqn;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;

/** Clusters store these ids and NQNs, so the expected values must never change. */
class NamesTest {
    private final Names names = new Names("prod");

    @Test
    void aPlainNameIsKeptAndAnyOtherIsHashed() {
        assertThat(names.volumeId("pvc-658bcf3d-4c4e-4f7b-8275-28167517d3bd"))
                .isEqualTo("prod.pvc-658bcf3d-4c4e-4f7b-8275-28167517d3bd");
        // From `printf DB | sha256sum`.
        assertThat(names.volumeId("DB")).isEqualTo("prod.sha.cf3abc8326646b990a4916aa22ebbf0d");
        assertThat(names.volumeId("sha.cf3abc8326646b990a4916aa22ebbf0d")).isNotEqualTo(names.volumeId("DB"));
    }

    @Test
    void theLongestIdsFitTheirLimits() {
        Names longest = new Names("c".repeat(20));
        for (int length = 1; length <= 253; length++) {
            String name = "n".repeat(length);
            String snapshot = longest.volumeId(name) + "@" + Names.snapshotName(name);
            assertThat(snapshot).hasSizeLessThanOrEqualTo(128).matches(longest::isSnapshot);
            assertThat(HostIdentity.fresh(HostIdentity.nodeIdOf(name)).nqn()).matches(Nqn::isValid);
        }
    }

    @Test
    void anIdOfAnotherClusterOrWithAPathIsNotOurs() {
        assertThat(List.of("db", "prod-2.db", "production.db", "prod.db/../x", "prod.db?force=true", "prod.db@s"))
                .noneMatch(names::isVolume);
        assertThat(List.of("prod.db", "prod.db@", "prod.db@..", "prod.db@s@t", "test.db@s"))
                .noneMatch(names::isSnapshot);
    }

    @Test
    void aHostsNqnTellsItsNodeAndId() {
        assertThat(HostIdentity.parse(
                        "nqn.2026-12.io.blockwire.csi:node:worker-1.example.com:6f1c1f6e-4b57-4c0e-9d0a-3e5b1c2d7a90"))
                .contains(new HostIdentity(
                        HostIdentity.nodeIdOf("worker-1.example.com"),
                        UUID.fromString("6f1c1f6e-4b57-4c0e-9d0a-3e5b1c2d7a90")));
    }
}
