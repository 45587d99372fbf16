#include "expr/json/json_path.h"

#include <algorithm>
#include <array>
#include <compare>

#include "common/status.h"
#include "common/value_text.h"
#include "expr/query_cursor.h"

namespace gamay {
namespace {

constexpr size_t kPartsMax = 256;  // Steps, indexes and conditions together.
// What a step finds may hold each value of the document this often, or this many values.
constexpr size_t kCoversMax = 64;
constexpr size_t kCoversMin = 100'000;

struct Comparison {
  std::string_view symbol;
  bool if_less;
  bool if_equal;
  bool if_greater;
};

constexpr auto kComparisons = std::to_array<Comparison>({{"==", false, true, false},
                                                         {"!=", true, false, true},
                                                         {"<=", true, true, false},
                                                         {">=", false, true, true},
                                                         {"<", true, false, false},
                                                         {">", false, false, true}});

// What stands in [?(...)].
struct Condition {
  enum class Kind : uint8_t { kExists, kCompare, kNot, kAnd, kOr };
  Kind kind = Kind::kExists;
  std::vector<Condition> operands;
  std::vector<JsonPath::Step> path;  // From @, and definite.
  const Comparison* comparison = nullptr;
  JsonKind literal_kind = JsonKind::kNull;  // kReal for any number.
  std::string text;
  JsonNumber number = 0;
};

}  // namespace

struct JsonPath::Step {
  enum class Kind : uint8_t { kMember, kIndexes, kSlice, kChildren, kContainersWithin, kFilter };
  Kind kind = Kind::kMember;
  std::string name;
  std::vector<int64_t> indexes;  // A slice's two ends. Negative ones count from the array's end.
  std::unique_ptr<Condition> condition;

  bool isDefinite() const {
    return kind == Kind::kMember || (kind == Kind::kIndexes && indexes.size() == 1);
  }
};

namespace {

using Step = JsonPath::Step;

class PathParser {
 public:
  explicit PathParser(std::string_view text) : in_(text, "JSON path") {}

  std::vector<Step> parse(bool& takes_length) {
    std::vector<Step> steps;
    if (!in_.acceptToken("$")) steps.push_back(parseName());
    parseSteps(steps);
    takes_length = in_.accept(".length()") || in_.accept(".size()");
    in_.skipSpaces();
    if (in_.peek() == '(') in_.reject("the only function is length()");
    if (!in_.atEnd()) in_.reject("expected . or [");
    return steps;
  }

 private:
  void countPart() {
    if (++parts_ > kPartsMax) in_.reject(fmt::format("it has more than {} parts", kPartsMax));
  }

  void parseSteps(std::vector<Step>& steps) {
    while (!in_.rest().starts_with(".length()") && !in_.rest().starts_with(".size()")) {
      if (in_.accept("..")) {
        steps.push_back({Step::Kind::kContainersWithin});
      } else if (!in_.accept(".") && in_.peek() != '[') {
        return;
      }
      countPart();
      steps.push_back(in_.accept("[") ? parseBracket() : parseName());
    }
  }

  Step parseName() {
    if (in_.accept("*")) return {Step::Kind::kChildren};
    const std::string_view ends = is_in_condition_ ? ".[( )=!<>&|" : ".[( ";
    const auto name = in_.takeWhile([&](char c) { return ends.find(c) == std::string_view::npos; });
    if (name.empty()) in_.reject("expected a name");
    return {Step::Kind::kMember, std::string(name)};
  }

  Step parseBracket() {
    Step step;
    if (in_.acceptToken("*")) {
      step.kind = Step::Kind::kChildren;
    } else if (isAtQuote()) {
      step.name = parseString();
    } else if (!is_in_condition_ && in_.accept("?")) {
      is_in_condition_ = true;
      step.kind = Step::Kind::kFilter;
      step.condition = std::make_unique<Condition>(parseOperand(0));
      is_in_condition_ = false;
    } else {
      step.indexes = {in_.peek() == ':' ? 0 : parseIndex()};
      step.kind = in_.acceptToken(":") ? Step::Kind::kSlice : Step::Kind::kIndexes;
      in_.skipSpaces();
      if (step.kind == Step::Kind::kSlice) {
        step.indexes.push_back(in_.peek() == ']' ? INT64_MAX : parseIndex());
      } else {
        while (in_.acceptToken(",")) step.indexes.push_back(parseIndex());
      }
    }
    in_.expectToken("]");
    return step;
  }

  int64_t parseIndex() {
    countPart();
    const size_t start = in_.offset();
    const std::optional<int64_t> index = parseInteger(in_.takeNumber());
    if (!index) in_.rejectAt(start, "expected an index, a name in quotes, * or ?(");
    return *index;
  }

  bool isAtQuote() const { return in_.peek() == '\'' || in_.peek() == '"'; }

  std::string parseString() {
    const size_t start = in_.offset();
    const std::string_view quote = in_.take(1);
    std::string text;
    while (!in_.accept(quote)) {
      if (in_.atEnd()) in_.rejectAt(start, "this quote is not closed");
      in_.accept("\\");
      text += in_.take(1);
    }
    return text;
  }

  Condition parseList(Condition::Kind kind, size_t depth) {
    const bool is_or = kind == Condition::Kind::kOr;
    Condition list{kind};
    do {
      list.operands.push_back(is_or ? parseList(Condition::Kind::kAnd, depth)
                                    : parseOperand(depth));
    } while (in_.acceptToken(is_or ? "||" : "&&"));
    return list;
  }

  Condition parseOperand(size_t depth) {
    in_.checkNesting(depth);
    countPart();
    Condition condition;
    if (in_.acceptToken("!")) {
      condition.kind = Condition::Kind::kNot;
      condition.operands.push_back(parseOperand(depth + 1));
    } else if (in_.accept("(")) {
      condition = parseList(Condition::Kind::kOr, depth + 1);
      if (!in_.acceptToken(")")) in_.reject("expected ==, !=, <, <=, >, >=, &&, || or )");
    } else {
      in_.expectToken("@");
      const size_t start = in_.offset();
      parseSteps(condition.path);
      if (!std::ranges::all_of(condition.path, &Step::isDefinite)) {
        in_.rejectAt(start, "a path in a condition must name one place");
      }
      parseComparison(condition);
    }
    return condition;
  }

  void parseComparison(Condition& condition) {
    const auto* const found = std::ranges::find_if(
        kComparisons, [&](const Comparison& each) { return in_.acceptToken(each.symbol); });
    if (found == kComparisons.end()) return;
    condition.kind = Condition::Kind::kCompare;
    condition.comparison = found;
    if (in_.acceptKeyword("null")) return;
    if (isAtQuote()) {
      condition.literal_kind = JsonKind::kString;
      condition.text = parseString();
    } else if (const bool is_true = in_.acceptKeyword("true");
               is_true || in_.acceptKeyword("false")) {
      condition.literal_kind = JsonKind::kBoolean;
      condition.number = is_true ? 1 : 0;
    } else {
      const size_t start = in_.offset();
      const std::optional<JsonNumber> number = parseJsonNumber(in_.takeNumber());
      if (!number) in_.rejectAt(start, "expected a string, a number, true, false or null");
      condition.literal_kind = JsonKind::kReal;
      condition.number = *number;
    }
  }

  QueryCursor in_;
  size_t parts_ = 0;
  bool is_in_condition_ = false;
};

int64_t fromStart(int64_t index, const JsonNode& array) {
  return index < 0 ? index + array.integer : index;
}

const JsonNode* elementAt(const JsonNode& array, int64_t index) {
  if (array.kind != JsonKind::kArray) return nullptr;
  for (const JsonNode& child : array.children()) {
    if (child.position == fromStart(index, array)) return &child;
  }
  return nullptr;
}

// Values of different kinds are unordered.
std::partial_ordering compare(const JsonNode& node, const Condition& condition) {
  if ((node.isNumber() ? JsonKind::kReal : node.kind) != condition.literal_kind) {
    return std::partial_ordering::unordered;
  }
  if (node.kind == JsonKind::kString) return node.text <=> condition.text;
  if (node.kind == JsonKind::kBigInteger) return *parseJsonNumber(node.text) <=> condition.number;
  if (node.kind == JsonKind::kReal) return JsonNumber{node.real} <=> condition.number;
  return static_cast<JsonNumber>(node.integer) <=> condition.number;
}

bool holds(const Condition& condition, const JsonNode& current) {
  const auto operand_holds = [&](const Condition& operand) { return holds(operand, current); };
  switch (condition.kind) {
    case Condition::Kind::kNot:
      return !operand_holds(condition.operands[0]);
    case Condition::Kind::kAnd:
      return std::ranges::all_of(condition.operands, operand_holds);
    case Condition::Kind::kOr:
      return std::ranges::any_of(condition.operands, operand_holds);
    default:
      break;
  }
  const JsonNode* node = &current;
  for (const Step& step : condition.path) {
    if (node == nullptr) break;
    node = step.indexes.empty() ? node->member(step.name) : elementAt(*node, step.indexes[0]);
  }
  if (condition.kind == Condition::Kind::kExists) return node != nullptr;
  const Comparison& wanted = *condition.comparison;
  const auto order = node != nullptr ? compare(*node, condition) : std::partial_ordering::unordered;
  if (order == std::partial_ordering::unordered) return wanted.if_less && wanted.if_greater;
  return std::is_lt(order) ? wanted.if_less
                           : (std::is_gt(order) ? wanted.if_greater : wanted.if_equal);
}

// After `..` every object comes by itself, so a filter must not also take it as an element.
void takeStep(const Step& step, bool follows_descent, const JsonNode& node,
              std::vector<const JsonNode*>& out) {
  const auto add_if = [&](bool wanted, const JsonNode* found) {
    if (wanted && found != nullptr) out.push_back(found);
  };
  const bool is_array = node.kind == JsonKind::kArray;
  switch (step.kind) {
    case Step::Kind::kMember:
      add_if(true, node.member(step.name));
      break;
    case Step::Kind::kIndexes:
      for (const int64_t index : step.indexes) add_if(true, elementAt(node, index));
      break;
    case Step::Kind::kSlice:
      for (const JsonNode& child : node.children()) {
        add_if(is_array && child.position >= fromStart(step.indexes[0], node) &&
                   child.position < fromStart(step.indexes[1], node),
               &child);
      }
      break;
    case Step::Kind::kChildren:
      for (const JsonNode& child : node.children()) out.push_back(&child);
      break;
    case Step::Kind::kContainersWithin:
      for (const JsonNode& inner : std::span(&node, node.extent)) {
        add_if(inner.isContainer(), &inner);
      }
      break;
    case Step::Kind::kFilter:
      add_if(node.kind == JsonKind::kObject && holds(*step.condition, node), &node);
      for (const JsonNode& child : node.children()) {
        add_if(is_array && !(follows_descent && child.kind == JsonKind::kObject) &&
                   holds(*step.condition, child),
               &child);
      }
  }
}

}  // namespace

JsonPath::JsonPath(std::string_view text) {
  steps_ = PathParser(text).parse(takes_length_);
  is_definite_ = std::ranges::all_of(steps_, &Step::isDefinite);
}
JsonPath::JsonPath(JsonPath&& other) noexcept = default;
JsonPath::~JsonPath() = default;

std::vector<std::string> JsonPath::memberNames() const {
  std::vector<std::string> names;
  for (const Step& step : steps_) {
    if (step.kind != Step::Kind::kMember || takes_length_) return {};
    names.emplace_back(step.name);
  }
  return names;
}

std::span<const JsonNode* const> JsonPath::find(const JsonNode& root) {
  found_.assign(1, &root);
  bool follows_descent = false;
  for (const Step& step : steps_) {
    next_.clear();
    size_t covered = 0;  // Bounds the next step's work, and the size of a result.
    for (const JsonNode* node : found_) {
      const size_t known = next_.size();
      takeStep(step, follows_descent, *node, next_);
      for (const JsonNode* added : std::span(next_).subspan(known)) covered += added->extent;
      if (covered > (kCoversMax * root.extent) + kCoversMin) {
        fail(ErrorCode::kResourceLimit,
             "a JSON path finds the same values of one document too often; use .. less");
      }
    }
    follows_descent = step.kind == Step::Kind::kContainersWithin;
    std::swap(found_, next_);
  }
  if (takes_length_) {
    lengths_.clear();
    for (const JsonNode* node : found_) {
      if (!node->isContainer()) continue;
      lengths_.push_back({.kind = JsonKind::kInteger, .integer = node->integer});
    }
    found_.clear();
    for (const JsonNode& length : lengths_) found_.push_back(&length);
  }
  return found_;
}

}  // namespace gamay
