package io.blockwire.target.config;

import static io.blockwire.target.testing.TestSettings.rbdVolume;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.fabric.ceph.CephSettings;
import io.blockwire.target.config.toml.ConfigLoader;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TargetTestBase;
import io.blockwire.wire.text.InputException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the parsing of RBD image names and {@code [ceph]} tables. No Ceph cluster is needed. */
class RbdSourceTest extends TargetTestBase {
    private List<String> problems(String text) {
        fixture.write("blockwire.toml", text);
        return new ConfigLoader(fixture.path("blockwire.toml"), 0)
                .problems().stream().map(ConfigProblem::toString).toList();
    }

    @Test
    void anImageIsNamedAsTheRbdCommandNamesItAndASnapshotIsReadOnly() {
        assertThat(VolumeSpec.parse(" RBD : Pool / a b"))
                .isEqualTo(rbdVolume(new RbdSource("Pool", "", "a b", "", CephSettings.DEFAULT)));
        VolumeSpec snapshot = VolumeSpec.parse("rbd:p/n/i@s,block=4096");
        assertThat(snapshot.image()).isEqualTo(new RbdSource("p", "n", "i", "s", CephSettings.DEFAULT));
        assertThat(List.of(snapshot.source(), snapshot.readOnly(), snapshot.blockSize()))
                .containsExactly("rbd:p/n/i@s", true, 4096);
    }

    @ParameterizedTest
    @ValueSource(strings = {"rbd:", "rbd:image", "rbd:p/", "rbd:/i", "rbd:p/i@", "rbd:a/b/c/d", "rbd:p/i\0x"})
    void aMalformedImageNameIsRejectedWithTheValidSyntax(String text) {
        assertThatThrownBy(() -> VolumeSpec.parse(text))
                .isInstanceOf(InputException.class)
                .hasMessageContaining("write rbd:POOL/IMAGE");
    }

    @Test
    void aFragmentsCephTableOverridesTheMainFileKeyByKey() {
        fixture.write("blockwire.d/b.toml", TargetFixture.export("b", "rbd:p/b") + "[ceph]\nkeyring = 'key'\n");
        ServiceConfig service = fixture.configure(
                TargetFixture.export("a", "rbd:p/a") + "[ceph]\nconf = 'c.conf'\nuser = 'client.gw'\n");
        String conf = fixture.path("c.conf").toString();
        assertThat(service.exports().stream()
                        .map(export -> export.volumes().get(1).image().settings()))
                .containsExactly(
                        new CephSettings(conf, "gw", ""),
                        new CephSettings(
                                conf, "gw", fixture.path("blockwire.d/key").toString()));
    }

    @Test
    void cephConfigurationErrorsAreReportedWithTheirLines() {
        assertThat(problems("[ceph]\nkeyrng = 'a'\nuser = ''\n"))
                .satisfiesExactly(
                        first -> assertThat(first).contains(":2", "the nearest is 'keyring'"),
                        second -> assertThat(second).contains(":3", "is not a name"));
        assertThat(problems("ceph = 'a'\n")).singleElement().asString().contains(":1", "[ceph]");
        assertThat(problems(TargetFixture.export("a", "rbd:p/i", "rbd:p/i,ro")))
                .singleElement()
                .asString()
                .contains("is already used at");
    }

    @Test
    void cephArgsSuppliesTheUserAndConfFileUnlessTheyAreConfigured() {
        String arguments = "--id a --debug-ms 1 --name=client.b -c /x.conf";
        assertThat(CephSettings.DEFAULT.withCephArgs(arguments)).isEqualTo(new CephSettings("/x.conf", "b", ""));
        assertThat(new CephSettings("/y", "c", "").withCephArgs(arguments)).isEqualTo(new CephSettings("/y", "c", ""));
    }
}
