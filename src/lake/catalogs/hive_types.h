#pragma once

#include "lake/lake_schema.h"

namespace gamay {

// From a type as Hive writes it: "array<struct<a:int,b:decimal(10,2)>>". Throws a Failure.
LakeField fieldOfHiveType(const std::string& name, std::string_view type);

}  // namespace gamay
