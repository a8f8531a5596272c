package io.blockwire.tools.api;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.initiator.BlockDevice;
import io.blockwire.target.embedded.EmbeddedTarget;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedSet;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Tests that the exported Java API is compatible with the listing of the last release, and that {@link ApiListing}
 * detects each kind of incompatible change.
 */
class ApiCompatibilityTest {
    private static final Path RELEASED = Path.of("src/test/resources/api/released.txt");

    /** The listing of this build. At a release, copy it over {@link #RELEASED}. */
    private static final Path CURRENT = Path.of("target/api.txt");

    @Test
    void theExportedApiKeepsEverythingOfTheLastRelease() throws Exception {
        List<Class<?>> types = new ArrayList<>(ApiListing.typesInPackageOf(BlockDevice.class));
        types.addAll(ApiListing.typesInPackageOf(EmbeddedTarget.class));
        SortedSet<String> current = ApiListing.of(types);
        Files.write(CURRENT, current);

        List<String> released = Files.readAllLines(RELEASED);
        assertThat(released)
                .contains(
                        "io.blockwire.initiator.BlockDevice: public interface",
                        "io.blockwire.target.embedded.EmbeddedTarget: public class");
        assertThat(ApiListing.breakingChanges(released, current)).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "MethodRemoved,no longer true: MethodRemoved: public void a()",
        "GenericsChanged,java.util.List<java.lang.String> a()",
        "ExceptionAdded,no longer true: ExceptionAdded: public void a()",
        "AbstractMethodAdded,new: AbstractMethodAdded: users must implement public void b()",
        "DefaultRemoved,new: DefaultRemoved: users must implement public void a()",
        "MadeFinal,no longer true: MadeFinal: users may extend it",
        "MadeAbstract,no longer true: MadeAbstract: is not abstract",
        "MethodMadeFinal,users may override protected void a()",
        "Hidden,no longer true: Hidden: public static class",
        "SupertypeRemoved,is a java.lang.Cloneable",
        "ConstantRemoved,enum constant B",
        "ValueChanged,int A = 1",
        "ComponentAdded,record(int a)"
    })
    void anIncompatibleChangeIsDetected(String type, String expected) throws ClassNotFoundException {
        assertThat(breakingChangesOf(type)).anyMatch(line -> line.contains(expected));
    }

    @Test
    void additionsThatNeedNoChangeInUserCodeAreCompatible() throws ClassNotFoundException {
        assertThat(breakingChangesOf("Extended")).isEmpty();
    }

    private static List<String> breakingChangesOf(String type) throws ClassNotFoundException {
        return ApiListing.breakingChanges(listing(Before.class, type), listing(After.class, type));
    }

    private static List<String> listing(Class<?> version, String type) throws ClassNotFoundException {
        String prefix = version.getName() + "$";
        return ApiListing.of(List.of(Class.forName(prefix + type))).stream()
                .map(line -> line.replace(prefix, ""))
                .toList();
    }

    /** Sample types before a change. {@link After} has the changed types, and each type's name says what changes. */
    static final class Before {
        public interface MethodRemoved {
            void a();
        }

        public interface GenericsChanged {
            List<String> a();
        }

        public interface ExceptionAdded {
            void a();
        }

        public interface AbstractMethodAdded {}

        public interface DefaultRemoved {
            default void a() {}
        }

        public static class MadeFinal {}

        public static class MadeAbstract {}

        public static class MethodMadeFinal {
            protected void a() {}
        }

        public static class Hidden {}

        public interface SupertypeRemoved extends Cloneable {}

        public enum ConstantRemoved {
            A,
            B
        }

        public interface ValueChanged {
            int A = 1;
        }

        public record ComponentAdded(int a) {}

        public interface Extended {
            void a();

            sealed interface Sealed {}

            enum Kind implements Sealed {
                A
            }
        }
    }

    /** The sample types of {@link Before}, changed. Only the changes to {@code Extended} are compatible. */
    static final class After {
        public interface MethodRemoved {}

        public interface GenericsChanged {
            List<Object> a();
        }

        public interface ExceptionAdded {
            void a() throws IOException;
        }

        public interface AbstractMethodAdded {
            void b();
        }

        public interface DefaultRemoved {
            void a();
        }

        public static final class MadeFinal {}

        public abstract static class MadeAbstract {}

        public static class MethodMadeFinal {
            protected final void a() {}
        }

        static class Hidden {}

        public interface SupertypeRemoved {}

        public enum ConstantRemoved {
            A
        }

        public interface ValueChanged {
            int A = 2;
        }

        public record ComponentAdded(int a, int b) {
            public ComponentAdded(int a) {
                this(a, 0);
            }
        }

        public interface Extended {
            default void a() {}

            default void b() {}

            interface Added {
                void c();
            }

            sealed interface Sealed {
                String name();
            }

            enum Kind implements Sealed {
                A,
                B
            }
        }
    }
}
