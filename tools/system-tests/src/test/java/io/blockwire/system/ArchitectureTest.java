package io.blockwire.system;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.fields;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaField;
import com.tngtech.archunit.core.domain.JavaFieldAccess;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.blockwire.target.store.Store;
import io.blockwire.target.transport.request.Request;
import java.lang.foreign.Linker;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Tests the structure of the classes that ship: which packages may depend on which, and who may write a field. */
class ArchitectureTest {
    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(location -> !location.contains("test-classes")
                    && !location.contains("-tests.jar")
                    && !location.contains("/bindings/")
                    && !location.contains("/csi/spec/"))
            .importPackages("io.blockwire");

    /** The layers of the I/O path, from the top. A package may use only the layers below its own. */
    private static final List<List<String>> LAYERS = List.of(
            List.of("transport"),
            List.of("nvme", "scsi"),
            List.of("core"),
            List.of("volume"),
            List.of("store", "admission"),
            List.of("ram"));

    /** Returns ArchUnit patterns that match the named packages of the target and their subpackages. */
    private static String[] target(String... names) {
        return Stream.of(names)
                .map(name -> "io.blockwire.target." + name + "..")
                .toArray(String[]::new);
    }

    private static void forbid(String[] from, String... to) {
        noClasses()
                .that()
                .resideInAnyPackage(from)
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(to)
                .check(CLASSES);
    }

    private static void forbid(String from, String... to) {
        forbid(new String[] {from}, to);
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
        only("io.blockwire.csi..", "io.blockwire.csi..", "io.grpc..");
        forbid("io.blockwire.csi..", "io.blockwire.fabric..", "io.blockwire.target..", "io.blockwire.initiator..");
        forbid("io.blockwire.csi.node..", "io.blockwire.csi.api..");
    }

    @Test
    void aLayerOfTheTargetUsesOnlyLowerLayers() {
        for (int layer = 1; layer < LAYERS.size(); layer++) {
            for (String name : LAYERS.get(layer)) {
                String[] sameOrHigher = LAYERS.subList(0, layer + 1).stream()
                        .flatMap(List::stream)
                        .filter(other -> !other.equals(name))
                        .toArray(String[]::new);
                forbid(target(name), target(sameOrHigher));
            }
        }
        forbid(target("transport"), target("volume", "store"));
        forbid(target("catalog", "ceph", "reservation"), target("transport", "nvme", "scsi", "core", "control"));
    }

    @Test
    void theCommandCoresAndVolumesKnowNoThreadOrNetwork() {
        forbid(target("nvme", "scsi", "core", "volume", "store", "admission", "catalog"), "..target.runtime..");
        forbid(target("nvme", "scsi", "core", "volume", "store", "admission"), "..fabric.rdma..", "..fabric.net..");
    }

    @Test
    void theEnginesAndEverythingBelowTheCoresKnowNoProtocol() {
        String[] formats = {
            "..wire.nvme..", "..wire.nvmetcp..", "..fabric.nvmetcp..", "..wire.scsi..", "..wire.iscsi..", "..wire.srp.."
        };
        String[] engines = {
            "io.blockwire.target.transport",
            "..transport.request..",
            "..target.transport.rdma..",
            "..target.transport.tcp.."
        };
        forbid(engines, formats);
        forbid(engines, target("nvme", "scsi", "transport.nvme", "transport.iscsi", "transport.srp"));
        forbid(target("volume", "store", "admission", "reservation"), formats);
    }

    @Test
    void theLoadToolUsesOnlyTheLibrarysPublicApi() {
        forbid("io.blockwire.tools.bench..", "io.blockwire.initiator.core..");
    }

    @Test
    void theScsiCoreKnowsNoTransportAndItsTransportsDoNotKnowEachOther() {
        forbid(target("scsi"), "..iscsi..", "..srp..");
        forbid("..srp..", "..iscsi..");
        forbid("..iscsi..", "..srp..");
    }

    @Test
    void onlyTheCatalogAndTheStoragesUseCeph() {
        only("io.blockwire.target.(catalog|storage|ceph)..", target("ceph"));
    }

    @Test
    void onlyTheApiAndItsClientUseJetty() {
        only("io.blockwire.(target.api|tools.client)..", "org.eclipse.jetty..");
    }

    /**
     * One package cycle is allowed: the initiator's sealed interfaces must name their implementations, which lie in
     * another package, and also create them.
     */
    @Test
    void packagesHaveNoCycleButTheInitiatorsSealedTypes() {
        DescribedPredicate<JavaClass> sealedApi = resideInAPackage("io.blockwire.initiator")
                .and(DescribedPredicate.describe(
                        "are sealed, or nested in a sealed type",
                        type -> type.getEnclosingClass().orElse(type).reflect().isSealed()));
        slices().matching("io.blockwire.(**)")
                .should()
                .beFreeOfCycles()
                .ignoreDependency(sealedApi, resideInAPackage("io.blockwire.initiator.core"))
                .check(CLASSES);
    }

    @Test
    void noMutableFieldIsPublic() {
        fields().that().arePublic().should().beFinal().check(CLASSES);
    }

    /** Each field may be written by one class only. A class and its nested classes count as one class. */
    @Test
    void noFieldIsWrittenBySeveralClasses() {
        assertThat(CLASSES.stream().flatMap(type -> type.getFields().stream()))
                .isNotEmpty()
                .filteredOn(field -> writersOf(field).size() > 1)
                .isEmpty();
    }

    private static Set<String> writersOf(JavaField field) {
        return field.getAccessesToSelf().stream()
                .filter(access -> access.getAccessType() == JavaFieldAccess.AccessType.SET)
                .map(access -> access.getOriginOwner().getName().replaceFirst("\\$.*", ""))
                .collect(Collectors.toSet());
    }

    /**
     * Forbids {@code instanceof} on a volume's backing store, which would give the wrong answer once another store
     * wraps it. The same ban covers requests.
     */
    @Test
    void nothingTestsTheClassOfAStoreOrARequest() {
        assertThat(CLASSES.stream()
                        .flatMap(type -> type.getInstanceofChecks().stream())
                        .filter(check -> check.getRawType().isAssignableTo(Store.class)
                                || check.getRawType().isAssignableTo(Request.class)))
                .isEmpty();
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
