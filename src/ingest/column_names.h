// Names of columns as people write them in files.
#pragma once

#include <string>
#include <string_view>

namespace gamay {

// `heading` as a schema can take it: "Price (net)" gives Price_net. One without inner white space
// is only trimmed.
std::string columnNameFor(std::string_view heading);

// Whether `heading` is `column` in another case or written as words, as "Order Date" is both
// order_date and orderDate.
bool isAlikeName(std::string_view heading, std::string_view column);

}  // namespace gamay
