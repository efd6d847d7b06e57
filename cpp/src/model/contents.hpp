// What C++ takes from a model file. docs/model-files.md describes the format.
#pragma once

#include "fewfit/model.hpp"

namespace fewfit {

constexpr std::size_t kMaxModelBytes = std::size_t{512} << 20;

struct Model::Contents {
  std::string kind, description;
  std::vector<Input> inputs;
  // For each input, the codes of its categories.
  std::vector<std::map<std::string, Index, std::less<>>> codes;
  std::vector<Output> outputs;
  std::vector<Cell> labels;
  std::vector<State> states;
  // From the codes and the states, to the outputs and the next states.
  formula::Evaluator evaluator{formula::Formula{}};
};

Model::Contents read_model(std::string_view text);

// A number as the name of a category, as Python writes it: 2 for 2.0.
std::string category_name(double number);

}  // namespace fewfit
