#include "cli/sql_shell.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <editline/readline.h>
#include <sys/stat.h>
#include <unistd.h>

#include <clocale>
#include <csignal>
#include <cstring>
#include <iostream>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/printing.h"
#include "cli/query_file.h"
#include "common/value_text.h"
#include "query/system_tables.h"
#include "query/table_ddl.h"
#include "sql/parser.h"

namespace gamay {
namespace {

constexpr int kHistoryEntriesMax = 1000;
constexpr std::string_view kKeywords =
    "SELECT DISTINCT FROM WHERE GROUP HAVING ORDER LIMIT OFFSET JOIN LEFT INNER UNION WITH AND NOT "
    "NULL LIKE BETWEEN CASE WHEN THEN ELSE CAST COUNT SUM AVG MIN MAX EXPLAIN ANALYZE CREATE DROP "
    "TABLE TABLES VIEW SHOW DATABASES DESCRIBE";
constexpr std::string_view kHelp =
    "End a statement with a semicolon. Tab completes a name, and Ctrl-C gives a query up.\n"
    "  \\format table|csv|json   how results are printed\n"
    "  \\set KEY=VALUE           a query option, from now on\n"
    "  \\q                       leave, as Ctrl-D does\n";

// The line editor's callbacks take no context.
volatile std::sig_atomic_t is_interrupted = 0;
std::set<std::string> known_words;

char* nextCompletion(const char* start, int state) {
  static std::set<std::string>::const_iterator next;
  if (state == 0) next = known_words.begin();
  next = std::find_if(next, known_words.cend(), [&](const std::string& word) {
    return absl::StartsWithIgnoreCase(word, start);
  });
  return next == known_words.end() ? nullptr : ::strdup((next++)->c_str());
}

// Names are a help, so failing to get them is no error.
void learnWords(SqlOptions options) {
  known_words = absl::StrSplit(kKeywords, ' ');
  for (const std::string& name : systemTableNames())
    known_words.insert(fmt::format("{}.{}", kSystemDatabase, name));
  options.sql = "SELECT table_name, column_name FROM system.columns";
  options.dialect = "standard";
  options.format = OutputFormat::kJson;
  const Result<std::string> rows = answerAsText(options);
  if (!rows.ok())
    return printWarning(rows.status().message().substr(0, rows.status().message().find('\n')));
  for (const nlohmann::json& row : nlohmann::json::parse(*rows)) {
    for (const nlohmann::json& name : row)
      known_words.insert(escapeControls(nameAsSql(name.get<std::string>())));
  }
}

std::string historyFile() {
  const char* home = std::getenv("HOME");
  return home == nullptr ? "" : fmt::format("{}/.gamay_history", home);
}

void prepareEditor() {
  std::setlocale(LC_CTYPE, "");
  ::umask(S_IRWXG | S_IRWXO);
  rl_readline_name = "gamay";
  rl_basic_word_break_characters = " \t\n,()=<>+-*/;'";
  rl_attempted_completion_function = [](const char* start, int, int) {
    rl_attempted_completion_over = 1;
    return rl_completion_matches(start, nextCompletion);
  };
  using_history();
  stifle_history(kHistoryEntriesMax);
  read_history(historyFile().c_str());
  struct sigaction action{};
  action.sa_handler = [](int) { is_interrupted = 1; };
  ::sigaction(SIGINT, &action, nullptr);
}

void runMetaCommand(std::string_view line, SqlOptions& options) {
  static const std::map<std::string_view, OutputFormat> kFormats = {
      {"table", OutputFormat::kTable}, {"csv", OutputFormat::kCsv}, {"json", OutputFormat::kJson}};
  const std::pair<std::string_view, std::string_view> words =
      absl::StrSplit(line, absl::MaxSplits(' ', 1));
  if (words.first == "\\format" && kFormats.contains(words.second)) {
    options.format = kFormats.at(words.second);
  } else if (words.first == "\\set" && absl::StrContains(words.second, '=')) {
    options.query_options.emplace_back(words.second);
  } else {
    printText(kHelp);
  }
}

void runTyped(const std::string& sql, SqlOptions options) {
  const bool is_change = sql::kindOfStatement(sql) == sql::StatementKind::kChange;
  add_history((sql + ';').c_str());
  options.sql = sql;
  options.is_wanted = [] { return is_interrupted == 0; };
  const Status answered = printAnswer(options);
  options.is_wanted = nullptr;
  if (!answered.ok())
    printError(is_interrupted != 0 ? "the query was given up" : answered.message());
  if (is_change) learnWords(options);
}

// CREATE TABLE may hold a password.
void saveHistory() {
  for (int i = history_length - 1; i >= 0; --i) {
    const HIST_ENTRY* entry = history_get(history_base + i);
    if (entry == nullptr || sql::kindOfStatement(entry->line) != sql::StatementKind::kChange)
      continue;
    if (HIST_ENTRY* removed = remove_history(i)) {
      std::free(const_cast<char*>(removed->line));
      std::free(removed);
    }
  }
  write_history(historyFile().c_str());
}

void converse(SqlOptions options) {
  prepareEditor();
  printText(kHelp);
  learnWords(options);
  std::string pending;
  while (true) {
    is_interrupted = 0;
    const std::unique_ptr<char, decltype(&std::free)> typed(
        readline(pending.empty() ? "gamay> " : "    -> "), std::free);
    if (typed == nullptr) printText("\n");
    if (is_interrupted != 0) {
      pending.clear();
      continue;
    }
    const std::string_view line = typed == nullptr ? "" : absl::StripAsciiWhitespace(typed.get());
    if (typed == nullptr ||
        (pending.empty() && (line == "\\q" || line == "exit" || line == "quit")))
      break;
    if (pending.empty() && (line.starts_with('\\') || line == "help")) {
      runMetaCommand(line, options);
      continue;
    }
    pending.append(typed.get()) += '\n';
    for (const FiledQuery& query : takeStatements(pending)) {
      if (is_interrupted == 0) runTyped(query.sql, options);
    }
  }
  saveHistory();
}

}  // namespace

Status runSql(const SqlOptions& options) {
  if (!options.sql.empty() && options.sql != "-") return printAnswer(options);
  if (options.sql.empty() && ::isatty(STDIN_FILENO) == 1) {
    converse(options);
    return {};
  }
  SqlOptions each = options;
  each.sql.assign(std::istreambuf_iterator<char>(std::cin), {});
  const std::vector<FiledQuery> script = splitScript(each.sql);
  // Whole, it keeps its line numbers and any SET after it.
  if (options.sql == "-" || script.size() <= 1) return printAnswer(each);
  for (const FiledQuery& query : script) {
    each.sql = query.sql;
    GAMAY_RETURN_IF_ERROR(
        printAnswer(each).withContext(fmt::format("the statement at line {}", query.line)));
  }
  return {};
}

}  // namespace gamay
