import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.server.nodemanager.NodeManager;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;

/**
 * A ResourceManager and a NodeManager for each folder that is named, in one JVM, driven by yarn.py.
 *
 * <p>Each line of input gets a line that lists the applications. The cluster stops when its input
 * ends.
 */
public final class YarnCluster {
    public static void main(String[] folders) {
        PrintStream replies = System.out;
        System.setOut(System.err);
        try {
            serve(start(folders), replies);
        } catch (Throwable failure) {
            failure.printStackTrace();
        }
        ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly);
        Runtime.getRuntime().halt(0);
    }

    private static ResourceManager start(String[] folders) throws Exception {
        DefaultMetricsSystem.setMiniClusterMode(true);
        UserGroupInformation.setConfiguration(new YarnConfiguration());
        ResourceManager manager = new ResourceManager();
        manager.init(new YarnConfiguration());
        manager.start();
        for (String folder : folders) {
            YarnConfiguration conf = new YarnConfiguration();
            conf.set(YarnConfiguration.NM_LOCAL_DIRS, folder + "/local");
            conf.set(YarnConfiguration.NM_LOG_DIRS, folder + "/logs");
            NodeManager node = new NodeManager();
            node.init(conf);
            node.start();
        }
        while (manager.getRMContext().getRMNodes().size() < folders.length) {
            Thread.sleep(20);
        }
        return manager;
    }

    private static void serve(ResourceManager manager, PrintStream replies) throws Exception {
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
        while (requests.readLine() != null) {
            StringBuilder line = new StringBuilder();
            for (RMApp app : manager.getRMContext().getRMApps().values()) {
                line.append(String.join("\t", app.getApplicationId().toString(), app.getName(),
                        app.getQueue(), app.getUser(), app.getFinalApplicationStatus().toString()));
                line.append('\f');
            }
            replies.println(line);
        }
    }
}
