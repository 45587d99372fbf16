#include "lake/files/json_reshaping.h"

#include <simdjson.h>

#include "net/json_text.h"

namespace gamay {
namespace {

using Shape = LakeField::Shape;

// Scalars are copied as text, so that a decimal keeps its digits.
void append(simdjson::ondemand::value value, const LakeField& stored, const LakeField& wanted,
            std::string& out) {
  if (hasSameNames(stored, wanted) || value.is_null()) {
    out += hasSameNames(stored, wanted) ? value.raw_json().value() : "null";
    return;
  }
  if (stored.shape != wanted.shape)
    fail(ErrorCode::kUnsupported, "the field {} has another shape in the file", wanted.name);
  out += wanted.shape == Shape::kList ? '[' : '{';
  const auto separate = [&out, start = out.size()] { out += out.size() > start ? "," : ""; };
  if (wanted.shape == Shape::kList) {
    for (simdjson::ondemand::value element : value.get_array()) {
      separate();
      append(element, stored.children[0], wanted.children[0], out);
    }
  } else if (wanted.shape == Shape::kMap) {
    for (simdjson::ondemand::field entry : value.get_object()) {
      separate();
      appendJsonString(out, entry.unescaped_key().value());
      append(entry.value(), stored.children[1], wanted.children[1], out += ':');
    }
  } else {
    std::vector<std::string> members(wanted.children.size());
    const LakeField* own = stored.children.data();
    for (simdjson::ondemand::field member : value.get_object()) {
      const auto found = std::ranges::find(wanted.children, own, [&](const LakeField& each) {
        return each.findIn(stored.children);
      });
      if (found != wanted.children.end())
        append(member.value(), *own, *found, members[found - wanted.children.begin()]);
      ++own;
    }
    for (size_t i = 0; i < members.size(); ++i) {
      separate();
      appendJsonString(out, wanted.children[i].name);
      (out += ':') += members[i].empty() ? "null" : members[i];
    }
  }
  out += wanted.shape == Shape::kList ? ']' : '}';
}

}  // namespace

bool hasSameNames(const LakeField& stored, const LakeField& wanted) {
  return stored.shape == wanted.shape &&
         std::ranges::equal(stored.children, wanted.children,
                            [&](const auto& own, const auto& other) {
                              const bool is_same =
                                  wanted.shape != Shape::kStruct ||
                                  (own.name == other.name && other.findIn(stored.children) == &own);
                              return is_same && hasSameNames(own, other);
                            });
}

Vector reshapeJson(const Vector& documents, const LakeField& stored, const LakeField& wanted) {
  Vector reshaped(documents.type());
  simdjson::ondemand::parser parser;
  std::string text;
  for (uint32_t row = 0; row < documents.size(); ++row) {
    if (documents.isNull(row)) {
      reshaped.append(documents, {&row, 1});
      continue;
    }
    const simdjson::padded_string padded(documents.at<std::string_view>(row));
    simdjson::ondemand::document document = parser.iterate(padded);
    text.clear();
    append(document.get_value(), stored, wanted, text);
    reshaped.push(text);
  }
  return reshaped;
}

}  // namespace gamay
