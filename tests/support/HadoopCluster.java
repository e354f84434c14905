import com.google.gson.Gson;
import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.crypto.key.KeyProvider;
import org.apache.hadoop.crypto.key.KeyProviderFactory;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.hdfs.protocol.DatanodeInfo;
import org.apache.hadoop.hdfs.protocol.LocatedBlock;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.hdfs.server.namenode.NameNodeAdapter;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/**
 * NameNodes, DataNodes and Hadoop's own client in one JVM, driven by hadoop.py.
 *
 * <p>Each line of input is a JSON list of strings, and gets a line of JSON in reply. The cluster
 * stops when its input ends. Written for Java 8, so that it also runs Hadoop 2.
 */
public final class HadoopCluster {
    private final MiniDFSCluster cluster;
    private final Map<Integer, MiniDFSCluster.DataNodeProperties> stopped = new HashMap<>();
    private Configuration client;
    private int active;

    private HadoopCluster(String settings, int namenodes, int datanodes, int port) throws Exception {
        Configuration conf = new HdfsConfiguration();
        conf.addResource(new Path(settings));
        UserGroupInformation.setConfiguration(conf);
        createKey(conf);
        MiniDFSCluster.Builder builder = new MiniDFSCluster.Builder(conf).numDataNodes(0);
        if (namenodes == 1) {
            builder.nameNodePort(port);
        } else {
            builder.nnTopology(MiniDFSNNTopology.simpleHATopology());
        }
        cluster = builder.build();
        if (namenodes > 1) {
            cluster.transitionToActive(0);
        }
        cluster.startDataNodes(conf, datanodes, true, null, null);
        cluster.waitActive();
    }

    public static void main(String[] args) throws Exception {
        PrintStream replies = new PrintStream(System.out, true, "UTF-8");
        System.setOut(System.err);
        try {
            int[] numbers = Arrays.stream(args).skip(1).mapToInt(Integer::parseInt).toArray();
            new HadoopCluster(args[0], numbers[0], numbers[1], numbers[2]).serve(replies);
        } catch (Throwable failure) {
            failure.printStackTrace();
        }
        Runtime.getRuntime().halt(0);
    }

    private void serve(PrintStream replies) throws Exception {
        Gson json = new Gson();
        BufferedReader requests =
                new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = requests.readLine()) != null; ) {
            String[] words = json.fromJson(line, String[].class);
            Map<String, Object> reply = new HashMap<>();
            try {
                reply.put("value", run(words[0], Arrays.copyOfRange(words, 1, words.length)));
            } catch (Exception failure) {
                failure.printStackTrace();
                reply.put("error", failure.toString());
            }
            replies.println(json.toJson(reply));
        }
    }

    private Object run(String command, String[] args) throws Exception {
        switch (command) {
            case "namenodes": return namenodes();
            case "configure": configure(args); break;
            case "tool": return tool(args[0], Arrays.copyOfRange(args, 1, args.length));
            case "replicas": return replicas(args[0]);
            case "stop-datanode": stopDatanode(Integer.parseInt(args[0])); break;
            case "restart-datanodes": restartDatanodes(); break;
            case "fail-over": failOver(Boolean.parseBoolean(args[0])); break;
            case "restart-namenode": cluster.restartNameNode(active, false); break;
            case "open-to-append": cluster.getFileSystem(active).append(new Path(args[0])); break;
            case "lease-period": NameNodeAdapter.setLeasePeriod(cluster.getNamesystem(active),
                    Long.parseLong(args[0]), Long.parseLong(args[1])); break;
            case "write-tokens": writeTokens(args[0], args[1], args[2]); break;
            default: throw new IllegalArgumentException(command);
        }
        return true;
    }

    private List<int[]> namenodes() {
        List<int[]> ports = new ArrayList<>();
        for (int i = 0; i < cluster.getNumNameNodes(); i++) {
            NameNode node = cluster.getNameNode(i);
            ports.add(new int[] {
                port(node.getNameNodeAddress()), port(node.getHttpAddress()), port(node.getHttpsAddress())
            });
        }
        return ports;
    }

    private static int port(InetSocketAddress address) {
        return address == null ? 0 : address.getPort();
    }

    private void configure(String[] files) {
        client = new HdfsConfiguration();
        for (String file : files) {
            client.addResource(new Path(file));
        }
        client.setBoolean("fs.hdfs.impl.disable.cache", true);
        // The administrator's tools do not retry on a connection that a restart has broken.
        client.setInt("ipc.client.connection.maxidletime", 100);
    }

    /** Runs one of Hadoop's command-line tools. Returns its exit status and what it printed. */
    private Object[] tool(String name, String[] args) throws Exception {
        ByteArrayOutputStream printed = new ByteArrayOutputStream();
        PrintStream log = System.err;
        PrintStream capture = new PrintStream(printed, true, "UTF-8");
        System.setOut(capture);
        System.setErr(capture);
        try {
            Configuration conf = new Configuration(client);
            Tool tool = name.equals(FsShell.class.getName())
                    ? new FsShell(conf)
                    : (Tool) Class.forName(name).getConstructor(Configuration.class).newInstance(conf);
            return new Object[] {ToolRunner.run(conf, tool, args), printed.toString("UTF-8")};
        } finally {
            System.setOut(log);
            System.setErr(log);
        }
    }

    /** For each block of a file, its name and the ports of the DataNodes that hold it. */
    private List<Object[]> replicas(String path) throws Exception {
        List<Object[]> blocks = new ArrayList<>();
        DistributedFileSystem fs = cluster.getFileSystem(active);
        for (LocatedBlock block :
                fs.getClient().getLocatedBlocks(path, 0, Long.MAX_VALUE).getLocatedBlocks()) {
            int[] ports = Arrays.stream(block.getLocations()).mapToInt(DatanodeInfo::getXferPort).toArray();
            blocks.add(new Object[] {block.getBlock().getBlockName(), ports});
        }
        return blocks;
    }

    private void stopDatanode(int port) {
        List<DataNode> nodes = cluster.getDataNodes();
        for (int i = 0; i < nodes.size(); i++) {
            if (nodes.get(i).getXferPort() == port || nodes.get(i).getInfoPort() == port) {
                stopped.put(port, cluster.stopDataNode(i));
            }
        }
    }

    private void restartDatanodes() throws Exception {
        for (MiniDFSCluster.DataNodeProperties node : stopped.values()) {
            cluster.restartDataNode(node, true);
        }
        stopped.clear();
        cluster.waitActive();
        cluster.triggerHeartbeats();
        cluster.triggerBlockReports();
    }

    private void failOver(boolean crash) throws Exception {
        int previous = active;
        active = 1 - active;
        if (crash) {
            cluster.shutdownNameNode(previous);
        } else {
            cluster.transitionToStandby(previous);
        }
        cluster.transitionToActive(active);
        if (crash) {
            cluster.restartNameNode(previous, false);
        }
    }

    /** Makes the key `zone` for encryption zones. The daemons read their key store only once. */
    private static void createKey(Configuration conf) throws Exception {
        KeyProvider provider = KeyProviderFactory.getProviders(conf).get(0);
        provider.createKey("zone", KeyProvider.options(conf));
        provider.flush();
    }

    /** Writes the delegation tokens that a job of this user would get, as YARN or Oozie does. */
    private void writeTokens(String user, String file, String format) throws Exception {
        Credentials credentials = new Credentials();
        UserGroupInformation.createProxyUser(user, UserGroupInformation.getLoginUser())
                .doAs((PrivilegedExceptionAction<Object>) () ->
                        new Path("/").getFileSystem(client).addDelegationTokens(user, credentials));
        Path target = new Path("file://" + file);
        if (format.equals("WRITABLE")) {
            credentials.writeTokenStorageFile(target, client);
            return;
        }
        // By reflection, because Hadoop 2 has one format only.
        Class<?> formats = Class.forName(Credentials.class.getName() + "$SerializedFormat");
        Credentials.class.getMethod("writeTokenStorageFile", Path.class, Configuration.class, formats)
                .invoke(credentials, target, client, formats.getField(format).get(null));
    }
}
