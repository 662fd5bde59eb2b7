import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.security.MessageDigest;
import java.util.*;
import java.util.function.*;
import java.util.stream.*;

/** The suite's jobs on parallel streams. It runs the jobs named as arguments, and prints "job, milliseconds, answer". */
public class Suite {
  record Transaction(long id, long type, double value) {}

  static final long[] SIXTEEN = LongStream.range(0, 16).toArray();

  static long mix(long i) {
    long z = (i + 1) * 0x9e3779b97f4a7c15L;
    z = (z ^ z >>> 30) * 0xbf58476d1ce4e5b9L;
    z = (z ^ z >>> 27) * 0x94d049bb133111ebL;
    return z ^ z >>> 31;
  }

  static long answerOf(long[] items) {
    long answer = items.length;
    for (int i = 0; i < items.length; i += 1 + items.length / 1000) answer = answer * 31 + items[i];
    return answer;
  }

  static LongStream of(long[] items) {
    return Arrays.stream(items).parallel();
  }

  static long squares(long[] in) {
    return of(in).map(x -> x * x & ((x & 1) - 1)).sum();
  }

  static long countKeys(long[] in) {
    Map<Long, Long> counts = of(in).boxed().collect(Collectors.groupingBy(x -> x, Collectors.counting()));
    return ((long) counts.size() << 32) + counts.get(in[0]);
  }

  static final ThreadLocal<MessageDigest> SHA256 = ThreadLocal.withInitial(() -> {
    try {
      return MessageDigest.getInstance("SHA-256");
    } catch (java.security.NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  });

  static long hash(long x) {
    byte[] message = ByteBuffer.allocate(8).order(ByteOrder.LITTLE_ENDIAN).putLong(x).array();
    ByteBuffer words = ByteBuffer.wrap(SHA256.get().digest(message)).order(ByteOrder.LITTLE_ENDIAN);
    return words.getLong() + words.getLong() + words.getLong() + words.getLong();
  }

  static LongSupplier on(int bits, LongUnaryOperator make, ToLongFunction<long[]> work) {
    long[] in = LongStream.range(0, 1L << bits).map(make).toArray();
    return () -> work.applyAsLong(in);
  }

  static LongSupplier prepare(String job) {
    LongUnaryOperator small = i -> mix(i) & 0xffff;
    LongUnaryOperator large = i -> mix(i) >>> 1;
    return switch (job) {
      case "sha256" -> on(24, i -> i + 1, in -> of(in).map(Suite::hash).sum());
      case "squares" -> on(26, small, Suite::squares);
      case "select" -> on(26, small, in -> answerOf(of(in).filter(x -> x % 2 == 0).map(x -> x * 3).toArray()));
      case "cart" -> on(22, small, in -> of(in).mapMulti((x, emit) -> {
        for (long y : SIXTEEN) emit.accept(x ^ y);
      }).sum());
      case "first" -> on(26, large, in -> of(in).filter(x -> x == in[in.length / 8]).findFirst().getAsLong());
      case "sort" -> on(24, large, in -> answerOf(of(in).sorted().toArray()));
      case "top" -> on(24, large, in -> answerOf(of(in).sorted().limit(100).toArray()));
      case "group_few" -> on(24, i -> mix(mix(i) >>> 54), Suite::countKeys);
      case "group_many" -> on(24, i -> mix(mix(i) >>> 42), Suite::countKeys);
      // In parallel, an ordered distinct is slower still.
      case "distinct" -> on(24, i -> mix(mix(i) >>> 42), in -> answerOf(Arrays.stream(in).distinct().toArray()));
      case "small" -> on(10, small, in -> LongStream.range(0, 10_000).map(run -> squares(in)).sum());
      case "groceries" -> {
        List<Transaction> in = LongStream.range(0, 1L << 24)
            .mapToObj(i -> new Transaction(i, mix(i) & 3, (mix(i) >>> 40) / 100.0)).toList();
        yield () -> answerOf(in.parallelStream().filter(t -> t.type == 0)
            .sorted(Comparator.comparingDouble(Transaction::value).reversed()).mapToLong(Transaction::id).toArray());
      }
      default -> throw new IllegalArgumentException(job);
    };
  }

  public static void main(String[] jobs) {
    for (String job : jobs) {
      LongSupplier work = prepare(job);
      List<Double> times = new ArrayList<>();
      long answer = 0;
      // The first half warms the compiler up.
      for (long begin = System.nanoTime(); times.size() < 2 || System.nanoTime() - begin < 2e9; ) {
        long start = System.nanoTime();
        answer = work.getAsLong();
        times.add((System.nanoTime() - start) / 1e6);
      }
      List<Double> warm = times.stream().skip(times.size() / 2).sorted().toList();
      System.out.println(job + "," + warm.get(warm.size() / 2) + "," + Long.toUnsignedString(answer));
    }
  }
}
