// Gives nested values, which were read as JSON, the fields that their table has now.
#pragma once

#include "common/vector.h"
#include "lake/lake_schema.h"

namespace gamay {

bool hasSameNames(const LakeField& stored, const LakeField& wanted);

// Renames, orders, drops and adds members, at any depth.
Vector reshapeJson(const Vector& documents, const LakeField& stored, const LakeField& wanted);

}  // namespace gamay
