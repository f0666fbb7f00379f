import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.StringJoiner;
import org.apache.lucene.analysis.Analyzer;
import org.apache.lucene.analysis.LowerCaseFilter;
import org.apache.lucene.analysis.tokenattributes.CharTermAttribute;
import org.apache.lucene.analysis.util.CharTokenizer;
import org.apache.lucene.document.Field;
import org.apache.lucene.document.FieldType;
import org.apache.lucene.index.DirectoryReader;
import org.apache.lucene.index.IndexOptions;
import org.apache.lucene.index.IndexWriter;
import org.apache.lucene.index.IndexWriterConfig;
import org.apache.lucene.index.LogDocMergePolicy;
import org.apache.lucene.index.SerialMergeScheduler;
import org.apache.lucene.search.BooleanClause.Occur;
import org.apache.lucene.search.BooleanQuery;
import org.apache.lucene.search.CombinedFieldQuery;
import org.apache.lucene.search.IndexSearcher;
import org.apache.lucene.search.Query;
import org.apache.lucene.search.ScoreDoc;
import org.apache.lucene.search.TopScoreDocCollectorManager;
import org.apache.lucene.search.similarities.BM25Similarity;
import org.apache.lucene.store.MMapDirectory;
import org.apache.lucene.util.QueryBuilder;
import org.apache.lucene.util.Version;

/**
 * Lucene's side of the keyword suite, driven by lucene.py.
 *
 * <p>{@code build INDEX TEXTS POSITIONS} indexes one document a line, with any title before a tab, and prints
 * the seconds it took.
 *
 * <p>{@code serve INDEX LOG...} prints Lucene's version, then answers each line of standard input with one
 * line. "time LOG K FORM" gives each query's microseconds, and "hits LOG K FORM" each query's document
 * numbers. LOG is a position among the arguments, and FORM is "or", "and", "phrase" or "combined".
 */
public final class Lucene {
  private static final String FIELD = "text";
  private static final String TITLE = "title";
  private static final BM25Similarity BM25 = new BM25Similarity(1.2f, 0.75f);

  /** Lowercased runs of letters and digits, as in plait's "word" analyzer. */
  private static final class WordAnalyzer extends Analyzer {
    @Override
    protected TokenStreamComponents createComponents(String field) {
      var words = CharTokenizer.fromTokenCharPredicate(Character::isLetterOrDigit);
      return new TokenStreamComponents(words, new LowerCaseFilter(words));
    }
  }

  private final IndexSearcher searcher;
  private final QueryBuilder parser = new QueryBuilder(new WordAnalyzer());

  private Lucene(Path index) throws IOException {
    searcher = new IndexSearcher(DirectoryReader.open(new MMapDirectory(index)));
    searcher.setSimilarity(BM25);
    searcher.setQueryCache(null);
  }

  /** Lucene's BM25F: each term over both fields. */
  private Query combined(String text) throws IOException {
    var query = new BooleanQuery.Builder();
    try (var tokens = parser.getAnalyzer().tokenStream(FIELD, text)) {
      var term = tokens.addAttribute(CharTermAttribute.class);
      tokens.reset();
      while (tokens.incrementToken()) {
        query.add(new CombinedFieldQuery.Builder(term.toString()).addField(TITLE).addField(FIELD).build(), Occur.SHOULD);
      }
      tokens.end();
    }
    return query.build();
  }

  private ScoreDoc[] search(String text, int k, String form) throws IOException {
    Query query =
        switch (form) {
          case "phrase" -> parser.createPhraseQuery(FIELD, text);
          case "combined" -> combined(text);
          default -> parser.createBooleanQuery(FIELD, text, form.equals("and") ? Occur.MUST : Occur.SHOULD);
        };
    if (query == null) {
      return new ScoreDoc[0];
    }
    // Counting no more than k hits lets pruning start at once.
    return searcher.search(query, new TopScoreDocCollectorManager(k, k)).scoreDocs;
  }

  private String time(List<String> log, int k, String form) throws IOException {
    var each = new double[log.size()];
    for (int at = 0; at < each.length; at++) {
      long start = System.nanoTime();
      search(log.get(at), k, form);
      each[at] = (System.nanoTime() - start) / 1e3;
    }
    return Arrays.toString(each);
  }

  private String hits(List<String> log, int k, String form) throws IOException {
    var json = new StringJoiner(",", "[", "]");
    for (String text : log) {
      var docs = new ArrayList<Integer>();
      for (ScoreDoc hit : search(text, k, form)) {
        docs.add(hit.doc);
      }
      json.add(docs.toString());
    }
    return json.toString();
  }

  private void serve(List<String> files) throws IOException {
    var logs = new ArrayList<List<String>>();
    for (String file : files) {
      logs.add(Files.readAllLines(Path.of(file)));
    }
    System.out.println(Version.LATEST);
    var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String request = requests.readLine(); request != null; request = requests.readLine()) {
      String[] words = request.split(" ");
      List<String> log = logs.get(Integer.parseInt(words[1]));
      int k = Integer.parseInt(words[2]);
      System.out.println(words[0].equals("time") ? time(log, k, words[3]) : hits(log, k, words[3]));
    }
  }

  private static void build(Path index, Path texts, boolean positions) throws IOException {
    var type = new FieldType();
    type.setIndexOptions(positions ? IndexOptions.DOCS_AND_FREQS_AND_POSITIONS : IndexOptions.DOCS_AND_FREQS);
    var field = new Field(FIELD, "", type);
    var title = new Field(TITLE, "", type);
    var config =
        new IndexWriterConfig(new WordAnalyzer())
            .setSimilarity(BM25)
            .setRAMBufferSizeMB(1024)
            .setMergeScheduler(new SerialMergeScheduler())
            // This policy merges only neighbours, so a document's number stays its line number.
            .setMergePolicy(new LogDocMergePolicy());
    long start = System.nanoTime();
    try (var writer = new IndexWriter(new MMapDirectory(index), config);
        var lines = Files.newBufferedReader(texts)) {
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        int tab = line.indexOf('\t');
        title.setStringValue(line.substring(0, Math.max(tab, 0)));
        field.setStringValue(line.substring(tab + 1));
        writer.addDocument(tab < 0 ? List.of(field) : List.of(title, field));
      }
      writer.forceMerge(1);
    }
    System.out.println((System.nanoTime() - start) / 1e9);
  }

  public static void main(String[] args) throws IOException {
    Path index = Path.of(args[1]);
    switch (args[0]) {
      case "build" -> build(index, Path.of(args[2]), Boolean.parseBoolean(args[3]));
      case "serve" -> new Lucene(index).serve(List.of(args).subList(2, args.length));
      default -> throw new IllegalArgumentException("expected build or serve, got " + args[0]);
    }
  }
}
