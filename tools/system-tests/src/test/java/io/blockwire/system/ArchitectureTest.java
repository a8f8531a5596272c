package io.blockwire.system;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.lang.foreign.Linker;
import org.junit.jupiter.api.Test;

/** Tests which modules and packages may depend on which, in the classes that ship. */
class ArchitectureTest {
    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(location -> !location.contains("test-classes")
                    && !location.contains("-tests.jar")
                    && !location.contains("/bindings/"))
            .importPackages("io.blockwire");

    private static void forbid(String from, String... to) {
        noClasses()
                .that()
                .resideInAPackage(from)
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(to)
                .check(CLASSES);
    }

    private static void only(String user, String... used) {
        noClasses()
                .that()
                .resideOutsideOfPackage(user)
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(used)
                .check(CLASSES);
    }

    @Test
    void modulesDependOneWay() {
        forbid("io.blockwire.wire..", "io.blockwire.fabric..", "io.blockwire.target..", "io.blockwire.initiator..");
        forbid("io.blockwire.fabric..", "io.blockwire.target..", "io.blockwire.initiator..");
        forbid("io.blockwire.target..", "io.blockwire.initiator..");
        forbid("io.blockwire.initiator..", "io.blockwire.target..");
        only("io.blockwire.tools..", "io.blockwire.tools..");
        only("io.blockwire.fabric..", "io.blockwire.bindings..");
    }

    @Test
    void theTargetGoesFromTransportToCoreToVolume() {
        forbid(
                "io.blockwire.target.volume..",
                "..target.nvme..",
                "..target.scsi..",
                "..wire.scsi..",
                "..target.transport..",
                "..target.runtime..",
                "..wire.nvme..");
        forbid(
                "io.blockwire.target.nvme..",
                "..target.scsi..",
                "..target.transport..",
                "..target.runtime..",
                "..fabric.rdma..",
                "..fabric.net..");
        forbid(
                "io.blockwire.target.scsi..",
                "..target.nvme..",
                "..target.transport..",
                "..target.runtime..",
                "..fabric.rdma..",
                "..fabric.net..");
        forbid(
                "io.blockwire.target.catalog..",
                "..target.nvme..",
                "..target.scsi..",
                "..target.transport..",
                "..target.runtime..");
        forbid(
                "io.blockwire.target.reservation..",
                "..target.nvme..",
                "..target.scsi..",
                "..wire.scsi..",
                "..wire.nvme..");
        forbid("io.blockwire.target.transport..", "..target.volume..");
        only("io.blockwire.target.(catalog|ceph)..", "..target.ceph..");
    }

    @Test
    void neitherTargetNorInitiatorKnowsItsProvider() {
        forbid("io.blockwire.target..", "..fabric.verbs..", "..fabric.soft..");
        forbid("io.blockwire.initiator..", "..fabric.verbs..", "..fabric.soft..");
    }

    @Test
    void chronicleStaysInOnePackage() {
        only("io.blockwire.target.telemetry", "net.openhft..");
    }

    @Test
    void wireHasNoNativeCallThreadOrClock() {
        noClasses()
                .that()
                .resideInAPackage("io.blockwire.wire..")
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(Linker.class, Thread.class)
                .orShould()
                .callMethod(System.class, "nanoTime")
                .orShould()
                .callMethod(System.class, "currentTimeMillis")
                .check(CLASSES);
    }
}
