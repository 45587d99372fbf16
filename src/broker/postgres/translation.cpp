#include "broker/postgres/translation.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include "broker/postgres/catalog_tables.h"
#include "broker/postgres/settings.h"
#include "broker/postgres/types.h"
#include "planner/row_expression.h"

namespace gamay::pg {
namespace {

using sql::TokenKind;
using Span = std::span<const Piece>;

// Gamay has nothing of what these list, so neither has a query that joins one.
constexpr auto kEmptyCatalogs = std::to_array<std::string_view>(
    {"pg_constraint", "pg_extension", "pg_foreign_table", "pg_index", "pg_inherits", "pg_policy",
     "pg_proc", "pg_publication", "pg_rewrite", "pg_sequence", "pg_statistic_ext", "pg_trigger"});
constexpr auto kNullFunctions = std::to_array<std::string_view>(
    {"col_description", "obj_description", "pg_get_expr", "pg_get_viewdef", "shobj_description"});
constexpr size_t kNestingMax = 64;

bool isAmong(const Piece& piece, std::span<const std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return piece.is(word); });
}

// The first piece from `start` on that `is_end` takes outside parentheses, or that closes one.
size_t skipUntil(Span pieces, size_t start, const auto& is_end) {
  size_t depth = 0;
  for (size_t i = start; i < pieces.size(); ++i) {
    if (depth == 0 && (pieces[i].is(")") || is_end(pieces[i]))) return i;
    depth += pieces[i].is("(") ? 1 : 0;
    depth -= pieces[i].is(")") ? 1 : 0;
  }
  return pieces.size();
}

size_t findKeyword(Span pieces, size_t start, std::string_view keyword) {
  return skipUntil(pieces, start, [&](const Piece& piece) { return piece.is(keyword); });
}

// Takes `pg_catalog.` from wherever it stands. It is put back before the tables.
Pieces withoutCatalogName(const Pieces& statement) {
  Pieces pieces;
  for (size_t i = 0; i < statement.size(); ++i) {
    const bool is_qualified =
        statement[i].is("pg_catalog") && i + 2 < statement.size() && statement[i + 1].is(".");
    const std::string& lead = statement[i].lead;
    if (is_qualified) i += 2;
    pieces.push_back({statement[i].kind, statement[i].text, lead});
  }
  return pieces;
}

// Such queries are written in more of PostgreSQL's SQL than is worth translating.
std::optional<std::string> asEmptyQuery(Span pieces) {
  if (!pieces.front().is("SELECT")) return std::nullopt;
  const size_t from = findKeyword(pieces, 0, "FROM");
  bool is_empty = false;
  for (size_t i = from + 1, end = findKeyword(pieces, from, "WHERE"); i < end; ++i) {
    const bool is_optional = pieces[i - 2].is("LEFT") || pieces[i - 2].is("OUTER");
    is_empty |= !is_optional && isAmong(pieces[i], kEmptyCatalogs);
  }
  if (!is_empty) return std::nullopt;
  std::vector<std::string> columns;
  for (size_t start = 1; start < from;) {
    const size_t end = std::min(findKeyword(pieces, start, ","), from);
    columns.push_back("CAST(NULL AS TEXT) AS " + quoteIdentifier(pieces[end - 1].value()));
    start = end + 1;
  }
  return fmt::format("SELECT {} LIMIT 0", absl::StrJoin(columns, ", "));
}

std::string typeNameCase(std::string_view oid) {
  std::string text = fmt::format("CASE {}", oid);
  for (const PgType& type : pgTypes()) {
    text += fmt::format(" WHEN {0} THEN '{2}' WHEN {1} THEN '{2}[]'", type.oid, type.array_oid,
                        type.sql_name);
  }
  return text + " END";
}

std::optional<std::string> castTypeFor(const Piece& piece) {
  if (piece.is("regclass") || piece.is("regtype")) return "LONG";
  for (const PgType& type : pgTypes()) {
    if (piece.is(type.name) && type.id != TypeId::kBigDecimal) return Type(type.id).name();
  }
  return std::nullopt;
}

class Translator {
 public:
  explicit Translator(const Settings& settings) : settings_(settings) {}

  std::string translate(Span pieces, size_t nesting = 0) const {
    if (nesting > kNestingMax) fail(ErrorCode::kSqlSyntax, "calls are nested too deeply");
    const size_t list_end = nesting == 0 && !pieces.empty() && pieces[0].is("SELECT")
                                ? findKeyword(pieces, 0, "FROM")
                                : 0;
    std::string text;
    size_t depth = 0;
    for (size_t i = 0; i < pieces.size();) {
      const Span rest = pieces.subspan(i);
      const Piece& before = i > 0 ? pieces[i - 1] : kNothing;
      std::optional<Rewrite> rewrite = rewriteCall(before, rest, nesting);
      const size_t next = i + (rewrite ? rewrite->piece_count : 0);
      // PostgreSQL names a column after its function.
      if (rewrite && depth == 0 && next <= list_end && (i == 1 || before.is(",")) &&
          (next == list_end || pieces[next].is(","))) {
        rewrite->text += " AS " + quoteIdentifier(absl::AsciiStrToLower(rest[0].text));
      }
      if (!rewrite) rewrite = rewriteName(before, rest);
      depth += rest[0].is("(") ? 1 : 0;
      depth -= rest[0].is(")") ? 1 : 0;
      text.append(rest[0].lead).append(rewrite ? rewrite->text : rest[0].text);
      i += rewrite ? rewrite->piece_count : 1;
    }
    return text;
  }

 private:
  struct Rewrite {
    std::string text;
    size_t piece_count = 1;
  };

  static inline const Piece kNothing;

  static bool startsWith(Span pieces, std::initializer_list<std::string_view> spellings) {
    return pieces.size() >= spellings.size() &&
           std::ranges::equal(pieces.first(spellings.size()), spellings, &Piece::is);
  }

  static std::optional<Rewrite> rewriteOperator(Span rest) {
    const size_t end = findKeyword(rest, 2, ")");
    if (end == rest.size()) return std::nullopt;
    std::string spelling;
    for (const Piece& piece : rest.subspan(2, end - 2)) spelling += piece.text;
    // psql folds the names that it looks for to lower case, and Gamay's may have any.
    if (spelling == "~") spelling = "~*";
    if (spelling == "~~") spelling = "LIKE";
    return Rewrite{std::move(spelling), end + 1};
  }

  static std::optional<Rewrite> rewriteName(const Piece& before, Span rest) {
    const Piece& piece = rest.front();
    if (startsWith(rest, {"OPERATOR", "("})) return rewriteOperator(rest);
    if (startsWith(rest, {"(", "current_schemas", "(", "true", ")", ")", "[", "1", "]"})) {
      return Rewrite{"'pg_catalog'", 9};
    }
    if (startsWith(rest, {"COLLATE", "default"}) || startsWith(rest, {"COLLATE", "\"C\""}))
      return Rewrite{"", 2};
    if (piece.kind == TokenKind::kString && startsWith(rest.subspan(1), {"::", "regclass"})) {
      return Rewrite{
          fmt::format("(SELECT MIN(oid) FROM pg_catalog.pg_class WHERE relname = {})", piece.text),
          3};
    }
    if (piece.text.starts_with("'\\x") && startsWith(rest.subspan(1), {"::", "bytea"})) {
      return Rewrite{"X'" + piece.text.substr(3), 3};
    }
    if (before.is(".")) return std::nullopt;
    if (before.is("::") || (before.is("AS") && startsWith(rest.subspan(1), {")"}))) {
      if (const std::optional<std::string> type = castTypeFor(piece)) return Rewrite{*type};
    }
    if (startsWith(rest, {"public", "."}) || startsWith(rest, {"\"public\"", "."}))
      return Rewrite{"\"default\""};
    const bool may_be_table = before.is("FROM") || before.is("JOIN") || before.is(",");
    if (may_be_table && absl::StartsWithIgnoreCase(piece.text, "pg_") &&
        isCatalogTable("pg_catalog." + piece.text) && !startsWith(rest.subspan(1), {"."})) {
      return Rewrite{"pg_catalog." + piece.text};
    }
    return std::nullopt;
  }

  std::optional<Rewrite> rewriteCall(const Piece& before, Span rest, size_t nesting) const {
    const Piece& name = rest.front();
    if (name.kind != TokenKind::kWord || before.is(".") || before.is("AS")) return std::nullopt;
    const bool is_call = startsWith(rest.subspan(1), {"("});
    const bool needs_no_parentheses = name.is("current_user") || name.is("session_user") ||
                                      name.is("current_schema") || name.is("current_catalog");
    if (!is_call && !needs_no_parentheses) return std::nullopt;
    const auto first_argument = [&] { return rest.subspan(2, findKeyword(rest, 2, ",") - 2); };
    const auto rewrite = [&](std::string text) {
      const size_t count = is_call ? findKeyword(rest, 2, ")") + 1 : 1;
      return count <= rest.size() ? std::optional(Rewrite{std::move(text), count}) : std::nullopt;
    };
    if (const std::optional<std::string> value =
            settings_.valueOfFunction(absl::AsciiStrToLower(name.text))) {
      return rewrite(stringLiteral(*value));
    }
    if (isAmong(name, kNullFunctions)) return rewrite("CAST(NULL AS TEXT)");
    if (name.is("has_table_privilege") || name.is("has_schema_privilege")) return rewrite("TRUE");
    if (name.is("current_setting") && first_argument().size() == 1) {
      return rewrite(stringLiteral(settings_.get(first_argument()[0].value())));
    }
    if (name.is("format_type"))
      return rewrite(typeNameCase(translate(first_argument(), nesting + 1)));
    if (name.is("pg_table_is_visible")) {
      return rewrite(
          fmt::format("({} IN (SELECT oid FROM pg_catalog.pg_class WHERE relschema = {}))",
                      translate(first_argument(), nesting + 1), stringLiteral(settings_.schema())));
    }
    return std::nullopt;
  }

  const Settings& settings_;
};

}  // namespace

std::string translate(const Pieces& statement, const Settings& settings) {
  const Pieces pieces = withoutCatalogName(statement);
  if (std::optional<std::string> empty = asEmptyQuery(pieces)) return *std::move(empty);
  return Translator(settings).translate(pieces);
}

}  // namespace gamay::pg
