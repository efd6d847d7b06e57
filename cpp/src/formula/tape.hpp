// A formula as instructions of at most three arguments, each of which writes a slot of its own.
#pragma once

#include <algorithm>
#include <vector>

#include "fewfit/formula.hpp"
#include "kernels/formula.hpp"

namespace fewfit::formula {

// The slots hold the inputs that are read, the parameters, the numbers, then the results.
struct Tape {
  Index inputs = 0;
  Index parameters = 0;
  std::vector<Index> inputs_read;  // ascending
  std::vector<double> numbers;
  std::vector<kernels::Instruction> list;
  std::vector<double> tables;
  std::vector<Index> output_slots;

  Index first_parameter() const { return static_cast<Index>(inputs_read.size()); }
  Index first_number() const { return first_parameter() + parameters; }
  Index first_result() const { return first_number() + static_cast<Index>(numbers.size()); }
  Index slots() const { return first_result() + static_cast<Index>(list.size()); }

  // −1 for an input that is not read.
  Index input_slot(Index input) const {
    const auto at = std::lower_bound(inputs_read.begin(), inputs_read.end(), input);
    return at != inputs_read.end() && *at == input ? at - inputs_read.begin() : -1;
  }

  // Those that write the slots below `end`.
  kernels::Instructions instructions(Index end) const {
    return {list.data(), end - first_result(), first_result(), tables.data()};
  }
};

// Checks the formula, and leaves out what no output needs.
Tape compile(const Formula& formula);

}  // namespace fewfit::formula
