// The call that a broker makes on the leading controller for CREATE VIEW and DROP VIEW.
#pragma once

#include "planner/view_command.h"

namespace gamay {

struct ViewChangeReply {
  bool is_changed = false;  // If not, the change was optional and had nothing to do.
};

class ViewService {
 public:
  virtual ~ViewService() = default;

  // Returns once the live brokers have the change. kAlreadyExists if the name is taken, kNotFound
  // if there is no view to drop, and kInvalidArgument for a bad name or a text that is too long.
  virtual Result<ViewChangeReply> changeView(const ViewChange& change) = 0;
};

}  // namespace gamay
