// The equations of a pool that a fit returns.
#pragma once

#include <vector>

#include "equation/context.hpp"
#include "equation/pool.hpp"

namespace fewfit::equation {

struct Finalists {
  // By size, each with smaller errors than the one before.
  std::vector<Candidate> path;
  Index chosen = 0;
  std::vector<Candidate> rivals;
};

// `required` holds columns. `groups` is empty, or has a code for each row of the sample.
Finalists finalists_of(const Pool& pool, const Context& context, const std::vector<Index>& required,
                       const std::vector<Index>& groups);

}  // namespace fewfit::equation
