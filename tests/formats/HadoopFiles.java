import java.io.*;
import java.math.*;
import java.nio.file.*;
import java.sql.Timestamp;
import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.*;
import org.apache.hadoop.io.compress.*;

/** Reads and writes files with Hadoop's classes. Takes one command a line, and answers each. */
public class HadoopFiles {
    /** The fields of a record, in the bytes that Sqoop's generated classes give them. */
    public static class Parcel implements Writable {
        static final String[] TYPES =
            "int long boolean float double decimal string date time timestamp bytes blob".split(" ");
        final Object[] values = new Object[TYPES.length];
        byte[] stored;

        static Object read(String type, DataInput in) throws IOException {
            switch (type) {
                case "int": return in.readInt();
                case "long": return in.readLong();
                case "boolean": return in.readBoolean();
                case "float": return in.readFloat();
                case "double": return in.readDouble();
                case "string": return Text.readString(in);
                case "date": return new java.sql.Date(in.readLong());
                case "time": return new java.sql.Time(in.readLong());
                case "timestamp":
                    Timestamp moment = new Timestamp(in.readLong());
                    moment.setNanos(in.readInt());
                    return moment;
                case "decimal":
                    int scale = in.readInt();
                    BigInteger unscaled = in.readBoolean() ? BigInteger.valueOf(in.readLong())
                                                           : new BigInteger(Text.readString(in));
                    return new BigDecimal(unscaled, scale).toPlainString();
                default:
                    if (type.equals("blob") && in.readBoolean())
                        throw new IOException("an external value");
                    BytesWritable bytes = new BytesWritable();
                    bytes.readFields(in);
                    return bytes.toString();
            }
        }

        public void readFields(DataInput in) throws IOException {
            for (int i = 0; i < TYPES.length; i++)
                values[i] = in.readBoolean() ? null : read(TYPES[i], in);
        }

        public void write(DataOutput out) throws IOException {
            out.write(stored);
        }
    }

    static final Configuration CONF = new Configuration();

    static CompressionCodec codec(String name) throws Exception {
        Class<?> type = CONF.getClassByName(name);
        return (CompressionCodec) org.apache.hadoop.util.ReflectionUtils.newInstance(type, CONF);
    }

    static SequenceFile.Reader open(String path) throws IOException {
        return new SequenceFile.Reader(
            CONF, SequenceFile.Reader.file(new org.apache.hadoop.fs.Path(path)));
    }

    /** Lists the records, from the first marker past `start` if that is not 0. */
    static void list(String from, String to, long start) throws IOException {
        try (SequenceFile.Reader in = open(from); PrintWriter out = new PrintWriter(to, "UTF-8")) {
            if (start > 0)
                in.sync(start);
            LongWritable key = new LongWritable();
            for (Parcel value = new Parcel(); in.next(key, value);)
                out.println(key + " " + Arrays.toString(value.values));
        }
    }

    /** Copies the records of a plain file into one that is compressed in another way. */
    static void repack(String from, String to, String how, String codec) throws Exception {
        try (SequenceFile.Reader in = open(from);
             SequenceFile.Writer out = SequenceFile.createWriter(
                 CONF, SequenceFile.Writer.file(new org.apache.hadoop.fs.Path(to)),
                 SequenceFile.Writer.keyClass(LongWritable.class),
                 SequenceFile.Writer.valueClass(Parcel.class),
                 SequenceFile.Writer.compression(
                     SequenceFile.CompressionType.valueOf(how), codec(codec)))) {
            SequenceFile.ValueBytes raw = in.createValueBytes();
            Parcel value = new Parcel();
            for (long key = 0; in.nextRaw(new DataOutputBuffer(), raw) >= 0; key++) {
                DataOutputBuffer bytes = new DataOutputBuffer();
                raw.writeUncompressedBytes(bytes);
                value.stored = Arrays.copyOf(bytes.getData(), bytes.getLength());
                out.append(new LongWritable(key), value);
            }
        }
    }

    static void run(String[] words) throws Exception {
        String from = words[1], to = words[2];
        if (words[0].equals("list")) {
            list(from, to, Long.parseLong(words[3]));
        } else if (words[0].equals("repack")) {
            repack(from, to, words[3], words[4]);
        } else if (words[0].equals("unpack")) {
            try (InputStream in = codec(words[3]).createInputStream(new FileInputStream(from))) {
                Files.copy(in, Paths.get(to));
            }
        } else {
            try (OutputStream out = codec(words[3]).createOutputStream(new FileOutputStream(to))) {
                out.write(Files.readAllBytes(Paths.get(from)));
            }
        }
    }

    public static void main(String[] arguments) throws IOException {
        CONF.set("fs.file.impl", "org.apache.hadoop.fs.RawLocalFileSystem");
        BufferedReader commands = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = commands.readLine()) != null;) {
            try {
                run(line.split("\t"));
                System.out.println("done");
            } catch (Exception | LinkageError problem) {
                System.out.println(problem.toString().replace('\n', ' '));
            }
        }
    }
}
