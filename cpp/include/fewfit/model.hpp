// Applies a model that Python saved. Link fewfit::model.
//
// A Model never changes, so any number of threads may use one at once, and copies are cheap. A
// Stepper changes at each step, so each thread needs its own.
#pragma once

#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "fewfit/common.hpp"
#include "fewfit/formula.hpp"

namespace fewfit {

// A number, UTF-8 text, or nothing. A date is its number of days since 1970-01-01 UTC.
struct Cell {
  double number = std::numeric_limits<double>::quiet_NaN();
  std::optional<std::string> text;

  // A missing value, as NaN and a null pointer are too.
  Cell() = default;
  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  Cell(T value) : number(static_cast<double>(value)) {}
  Cell(std::string value) : text(std::move(value)) {}
  Cell(const char* value) {
    if (value != nullptr) text = value;
  }
};

// Cells by the names of their columns.
using Row = std::map<std::string, Cell, std::less<>>;

class Model {
 public:
  struct Input {
    enum class Kind { number, date, category };

    std::string name;
    Kind kind = Kind::number;
    std::vector<std::string> categories;
  };

  struct Output {
    // As `fewfit predict` heads its column: "prediction", "probability_<class>" and the like.
    std::string name;
    // Whether its value is a position in labels().
    bool is_label = false;
  };

  struct State {
    std::string name;
    double initial = 0;
  };

  // Both check all that they use, and throw std::invalid_argument with the cause of any fault.
  static Model load(const std::string& path);
  static Model parse(std::string_view json);

  // The Python class, and the text of its describe().
  const std::string& kind() const;
  const std::string& description() const;
  // Only the columns that the model uses.
  const std::vector<Input>& inputs() const;
  const std::vector<Output>& outputs() const;
  // Classes or clusters. A class that is true or false is 1 or 0.
  const std::vector<Cell>& labels() const;
  // A model with states is dynamic, and runs in a Stepper.
  const std::vector<State>& states() const;

  // Positions in those lists. They throw if there is no such name.
  Index input(std::string_view name) const;
  Index output(std::string_view name) const;
  Index state(std::string_view name) const;

  // Every output, by name. The row needs a cell for each input, and may have others.
  Row predict(const Row& row) const;

  // The rest works on codes, one for each input. A number or date is its own code, a missing value
  // is NaN, and a category is its position among the input's, or −1 if training never saw it.
  std::vector<double> encode(const Row& row) const;
  // The code of one category. It does not allocate.
  double code(Index input, std::string_view category) const;
  // From rows × inputs to rows × outputs, row-major.
  std::vector<double> predict(MatrixView<double> codes, const Execution& execution = {}) const;

  struct Contents;

 private:
  friend class Stepper;
  explicit Model(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

  std::shared_ptr<const Contents> contents_;
};

// Runs a model one row at a time, and carries the states of a dynamic one from each to the next.
class Stepper {
 public:
  explicit Stepper(const Model& model);

  // Takes a code for each input, and gives a value for each output, which the next step replaces.
  // It neither allocates, locks nor throws.
  Span<double> step(const double* codes) noexcept;
  // The same by name, which does allocate.
  Row step(const Row& row);

  // A value for each of Model::states(). Write to them to start from measured values.
  double* states() noexcept { return known_.data() + model_.inputs().size(); }
  void reset() noexcept;

 private:
  Model model_;
  formula::RowEvaluator evaluator_;
  std::vector<double> known_;    // the codes, then the states
  std::vector<double> results_;  // the outputs, then the next states
};

}  // namespace fewfit
