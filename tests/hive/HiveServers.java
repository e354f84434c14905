import com.google.gson.Gson;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hive.service.server.HiveServer2;

/**
 * A metastore and HiveServer2 in one JVM. Arguments: the Derby schema script, the metastore's port
 * and HiveServer2's JDBC URL. Each line of input is a JSON string of HiveQL; each line of output is
 * its rows or its error. Ends when the input does.
 */
public final class HiveServers {
    public static void main(String[] arguments) throws Exception {
        PrintStream replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        System.setOut(System.err);
        try {
            HiveConf conf = new HiveConf();
            createSchema(conf.get("javax.jdo.option.ConnectionURL"), Path.of(arguments[0]));
            startMetastore(Integer.parseInt(arguments[1]));
            HiveServer2 server = new HiveServer2();
            server.init(conf);
            server.start();
            Class.forName("org.apache.hive.jdbc.HiveDriver");
            String user = System.getProperty("user.name");
            serve(whenReady(() -> DriverManager.getConnection(arguments[2], user, "")), replies);
        } catch (Throwable failure) {
            failure.printStackTrace();
        }
        Runtime.getRuntime().halt(0);
    }

    private static void createSchema(String url, Path script) throws Exception {
        Class.forName("org.apache.derby.jdbc.EmbeddedDriver");
        try (Connection derby = DriverManager.getConnection(url, "APP", "mine");
                Statement statement = derby.createStatement()) {
            for (String sql : Files.readString(script).replaceAll("--.*", "").split(";")) {
                if (!sql.isBlank()) {
                    statement.execute(sql);
                }
            }
        }
    }

    private static void startMetastore(int port) throws Exception {
        new Thread(() -> {
            try {
                HiveMetaStore.main(new String[] {"-p", Integer.toString(port)});
            } catch (Throwable failure) {
                failure.printStackTrace();
                Runtime.getRuntime().halt(1);
            }
        }).start();
        whenReady(() -> new java.net.Socket("127.0.0.1", port)).close();
    }

    private static <T> T whenReady(Callable<T> connect) throws Exception {
        for (int attempt = 0; ; attempt++) {
            try {
                return connect.call();
            } catch (java.io.IOException | SQLException notYet) {
                if (attempt == 3000) {
                    throw notYet;
                }
                Thread.sleep(100);
            }
        }
    }

    private static void serve(Connection hive, PrintStream replies) throws Exception {
        Gson json = new Gson();
        BufferedReader requests =
                new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = requests.readLine(); line != null; line = requests.readLine()) {
            try (Statement statement = hive.createStatement()) {
                boolean hasRows = statement.execute(json.fromJson(line, String.class));
                List<List<String>> rows = hasRows ? rows(statement.getResultSet()) : List.of();
                replies.println(json.toJson(Map.of("rows", rows)));
            } catch (SQLException failure) {
                replies.println(json.toJson(Map.of("error", failure.toString())));
            }
        }
    }

    private static List<List<String>> rows(ResultSet result) throws SQLException {
        List<List<String>> rows = new ArrayList<>();
        while (result.next()) {
            List<String> row = new ArrayList<>();
            for (int i = 1; i <= result.getMetaData().getColumnCount(); i++) {
                row.add(result.getString(i));
            }
            rows.add(row);
        }
        return rows;
    }
}
