package io.blockwire.csi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.protobuf.DescriptorProtos.DescriptorProto;
import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import io.blockwire.csi.spec.Csi;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Compares csi.proto with the descriptor of the CSI specification that is compiled into kubelet. */
@Tag("system")
class KubeletDescriptorTest {
    /** Where {@code tools/lab/lab --install} puts it. */
    private static final Path KUBELET = Path.of(
            System.getenv()
                    .getOrDefault(
                            "LAB_CACHE",
                            System.getenv().getOrDefault("XDG_CACHE_HOME", System.getenv("HOME") + "/.cache")
                                    + "/blockwire-lab"),
            "kubernetes/bin/kubelet");

    /** The header with which Go's protobuf compiler compresses a descriptor. */
    private static final String GZIP_HEADER = "\u001f\u008b\u0008\0\0\0\0\0\u0002\u00ff";

    @Test
    void everyCallFieldAndConstantIsAsInKubelet() throws IOException {
        assumeTrue(Files.exists(KUBELET) || System.getenv("CI") != null, "needs `tools/lab/lab --install`");
        List<String> ours = factsOf(Csi.getDescriptor().toProto()).stream()
                .map(fact -> fact.replace(".attributes ", ".mutable_parameters ")
                        .replace("AttributesEntry", "MutableParametersEntry"))
                .toList();

        assertThat(ours)
                .contains("csi.v1.CreateVolumeRequest.name 1 LABEL_OPTIONAL TYPE_STRING ")
                .isSubsetOf(factsOf(descriptorInKubelet()));
    }

    private static FileDescriptorProto descriptorInKubelet() throws IOException {
        byte[] program = Files.readAllBytes(KUBELET);
        String text = new String(program, StandardCharsets.ISO_8859_1);
        for (int at = text.indexOf(GZIP_HEADER); at >= 0; at = text.indexOf(GZIP_HEADER, at + 1)) {
            try (InputStream in = new GZIPInputStream(new ByteArrayInputStream(program, at, program.length - at))) {
                FileDescriptorProto file = FileDescriptorProto.parseFrom(in);
                if (file.getPackage().equals("csi.v1")) {
                    return file;
                }
            } catch (IOException e) {
                // These bytes are not a descriptor.
            }
        }
        throw new AssertionError("kubelet has no descriptor of csi.v1");
    }

    /** Returns one line for each method, field and enum constant. */
    private static List<String> factsOf(FileDescriptorProto file) {
        List<String> facts = new ArrayList<>();
        file.getServiceList()
                .forEach(service -> service.getMethodList()
                        .forEach(method ->
                                facts.add(service.getName() + "/" + method.getName() + " " + method.getInputType() + " "
                                        + method.getOutputType() + " " + method.getServerStreaming())));
        file.getMessageTypeList().forEach(message -> addFacts(file.getPackage(), message, facts));
        return facts;
    }

    private static void addFacts(String scope, DescriptorProto message, List<String> facts) {
        String name = scope + "." + message.getName();
        message.getFieldList()
                .forEach(field -> facts.add(name + "." + field.getName() + " " + field.getNumber() + " "
                        + field.getLabel() + " " + field.getType() + " " + field.getTypeName()
                        + (field.hasOneofIndex()
                                ? " in "
                                        + message.getOneofDecl(field.getOneofIndex())
                                                .getName()
                                : "")));
        message.getEnumTypeList()
                .forEach(type -> type.getValueList()
                        .forEach(value -> facts.add(
                                name + "." + type.getName() + "." + value.getName() + " " + value.getNumber())));
        message.getNestedTypeList().forEach(nested -> addFacts(name, nested, facts));
    }
}
