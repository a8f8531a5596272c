import java.net.http.HttpClient;
import java.security.cert.CertificateFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.openapitools.client.ApiClient;
import org.openapitools.client.ApiException;
import org.openapitools.client.api.DefaultApi;
import org.openapitools.client.model.*;

/** Takes a volume through its whole life with a generated client. Arguments: URL, certificate file and token. */
void main(String[] arguments) throws Exception {
    ApiClient client = new ApiClient()
            .setHttpClientBuilder(HttpClient.newBuilder().sslContext(trusting(Path.of(arguments[1]))))
            .setRequestInterceptor(request -> request.header("Authorization", "Bearer " + arguments[2]));
    client.updateBaseUri(arguments[0]);
    DefaultApi api = new DefaultApi(client);
    String host = "nqn.2026-12.com.example:web1";

    Job job = api.createVolume("db", new CreateRequest().sizeBytes(1L << 20).storage("a"), null);
    IO.println("created " + job.getVolume().getState());
    job = api.allowHost("db", new AllowRequest().host(host), null);
    IO.println("hosts " + job.getVolume().getHosts().size());
    job = api.resizeVolume("db", new ResizeRequest().sizeBytes(2L << 20), null);
    IO.println("size " + job.getVolume().getSizeBytes());
    job = api.limitVolume("db", new LimitRequest().iops(1000L), null);
    IO.println("iops " + job.getVolume().getLimits().getIops());
    job = api.createSnapshots(new SnapshotRequest().addSnapshotsItem(new SnapshotName().volume("db").name("s")), null);
    IO.println("snapshot " + job.getSnapshots().getFirst().getName());
    IO.println("extents " + api.getChanges("db", "s", null, null, null, null).getExtents().size());
    job = api.createVolume("copy", new CreateRequest().from("db@s"), null);
    IO.println("clone of " + job.getVolume().getFrom());
    job = api.moveVolume("db", new MoveRequest().to("b"), 0);
    IO.println("in storage " + api.getJob(job.getId(), 60).getVolume().getStorage());
    try {
        api.deleteVolume("db", false, null, null);
    } catch (ApiException e) {
        IO.println("refused " + e.getCode());
    }
    job = api.denyHost("db", new DenyRequest().host(host), null);
    IO.println("hosts " + job.getVolume().getHosts().size());
    IO.println("rolled back " + api.rollBack("db", "s", new RollbackRequest(), null).getState());
    api.deleteSnapshot("db", "s", null);
    api.deleteVolume("db", false, null, null);
    api.deleteVolume("copy", false, null, null);
    IO.println("volumes " + api.listVolumes(null, null, null).getVolumes().size());
}

SSLContext trusting(Path certificate) throws Exception {
    KeyStore store = KeyStore.getInstance("PKCS12");
    store.load(null, null);
    try (InputStream in = Files.newInputStream(certificate)) {
        store.setCertificateEntry("api", CertificateFactory.getInstance("X.509").generateCertificate(in));
    }
    TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
    trust.init(store);
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(null, trust.getTrustManagers(), null);
    return context;
}
