import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;
import java.util.function.*;
import java.util.stream.*;

/** Runs each line of a file as a pipeline of java.util.stream, and prints its result. See program.hpp. */
public class Streams {
  public static void main(String[] args) throws Exception {
    if (args.length == 0) {
      System.out.println(Runtime.version().feature());
      return;
    }
    for (String line : Files.readAllLines(Path.of(args[0]))) {
      String[] words = line.trim().split(" ");
      Stream<Long> stream = Stream.iterate(0L, x -> x + 1).map(Streams::scramble).limit(Long.parseLong(words[1]));
      int last = words.length - 2;
      for (int i = 2; i < last; i += 2) stream = stage(stream, words[i], Long.parseLong(words[i + 1]));
      Stream<Long> result = finish(stream, words[last], Long.parseLong(words[last + 1]));
      System.out.println(result.map(x -> x + " ").collect(Collectors.joining()));
    }
  }

  static long scramble(long x) {
    return (x * x + 31 * x + 7) % 1009;
  }

  static long digest(List<Long> window) {
    long result = 0;
    for (long x : window) result = (result * 31 + x + 1) % 1009;
    return result;
  }

  static Stream<Long> stage(Stream<Long> in, String name, long n) throws Exception {
    Comparator<Long> byKey = Comparator.comparing(x -> x % n);
    Supplier<Long> initial = () -> n;
    BiFunction<Long, Long, Long> running = (soFar, x) -> digest(List.of(soFar, x));
    return switch (name) {
      case "filter" -> in.filter(x -> x % (n + 1) != 0);
      case "map" -> in.map(Streams::scramble);
      case "flat_map" -> in.flatMap(x -> LongStream.range(x - x % 3, x).boxed());
      case "flat_map_gated" -> in.flatMap(x -> Stream.iterate(x, y -> y + 1).map(Streams::scramble).distinct().limit(x % 3));
      case "map_multi" -> in.mapMulti((x, emit) -> {
        if (x % 2 == 1) List.of(x, x / 2).forEach(emit);
      });
      case "limit" -> in.limit(n);
      case "skip" -> in.skip(n);
      case "take_while" -> in.takeWhile(x -> x % (30 * n) != 0);
      case "drop_while" -> in.dropWhile(x -> x % (3 * n) != 0);
      case "distinct" -> in.distinct();
      case "sorted_by" -> in.sorted(n % 2 == 0 ? byKey.reversed() : byKey);
      case "append" -> Stream.concat(in, LongStream.range(0, n).boxed());
      case "prepend" -> Stream.concat(LongStream.range(0, n).boxed(), in);
      case "scan" -> gather(in, "scan", initial, running);
      case "window_fixed" -> Streams.<List<Long>>gather(in, "windowFixed", (int) n).map(Streams::digest);
      case "window_sliding" -> Streams.<List<Long>>gather(in, "windowSliding", (int) n).map(Streams::digest);
      default -> throw new IllegalArgumentException(name);
    };
  }

  /** By reflection, so that the file also compiles on a JDK from before gatherers. */
  @SuppressWarnings("unchecked")
  static <T> Stream<T> gather(Stream<Long> in, String name, Object... args) throws Exception {
    var factory = Arrays.stream(Class.forName("java.util.stream.Gatherers").getMethods())
        .filter(method -> method.getName().equals(name)).findFirst().orElseThrow();
    var gather = Stream.class.getMethod("gather", Class.forName("java.util.stream.Gatherer"));
    return (Stream<T>) gather.invoke(in, factory.invoke(null, args));
  }

  static Stream<Long> finish(Stream<Long> in, String name, long n) {
    return switch (name) {
      case "find_first" -> in.filter(x -> x % 2 != 0).findFirst().stream();
      case "max_by" -> in.max(Comparator.comparing(x -> x % n)).stream();
      case "reduce" -> in.reduce((earlier, later) -> later).stream();
      case "group" -> in.collect(Collectors.groupingBy(x -> x % n, LinkedHashMap::new, Collectors.toList()))
          .entrySet().stream().flatMap(group -> Stream.of(group.getKey(), digest(group.getValue())));
      case "statistics" -> {
        var all = in.mapToLong(x -> x).summaryStatistics();
        yield all.getCount() == 0 ? Stream.of(0L, 0L, -1L, -1L)
                                  : Stream.of(all.getCount(), all.getSum(), all.getMin(), all.getMax());
      }
      default -> in;
    };
  }
}
