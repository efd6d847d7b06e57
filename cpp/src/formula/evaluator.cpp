// A formula on the rows of a table: blocks of them, shared among threads.
#include <algorithm>
#include <cmath>
#include <optional>

#include "formula/tape.hpp"
#include "support/aligned.hpp"
#include "support/check.hpp"
#include "support/team.hpp"

namespace fewfit::formula {
namespace {

// The slots of a block should stay in the second-level cache.
constexpr Index kValuesInBlock = 32768;
constexpr Index kMaxBlockRows = 256;
// Enough work, in slots times rows, to be worth handing to a thread.
constexpr Index kWorkInTask = Index{1} << 19;

// Fills `values`, and calls after(block, first row, rows) as each block is evaluated.
void evaluate_blocks(const Evaluator& evaluator, Index slots, MatrixView<double> x,
                     Span<double> parameters, const Execution& execution, double* values,
                     const std::function<void(BlockEvaluator&, Index, Index)>& after = {}) {
  require(x.cols == evaluator.inputs(), "expected ", evaluator.inputs(), " inputs, got ", x.cols);
  require(parameters.size() == evaluator.parameters(), "expected ", evaluator.parameters(),
          " parameters, got ", parameters.size());
  slots = std::max<Index>(slots, 1);
  const Index outputs = evaluator.outputs();
  const Index block_rows =
      padded(std::clamp(std::min(kValuesInBlock / slots, x.rows), Index{1}, kMaxBlockRows));
  const Index task_rows = block_rows * divide_up(kWorkInTask, slots * block_rows);
  Team team(execution);
  std::vector<std::optional<BlockEvaluator>> blocks(team.size());
  team.for_each(divide_up(x.rows, task_rows), [&](Index task, int worker) {
    std::optional<BlockEvaluator>& block = blocks[worker];
    if (!block) block.emplace(evaluator, block_rows).set_parameters(parameters.data());
    const Index end = std::min(x.rows, (task + 1) * task_rows);
    for (Index first = task * task_rows; first < end; first += block_rows) {
      const Index rows = std::min(block_rows, end - first);
      block->evaluate({x.data + first * x.row_stride, rows, x.cols, x.row_stride, x.col_stride});
      for (Index k = 0; k < outputs; ++k) {
        const double* column = block->output(k);
        for (Index row = 0; row < rows; ++row) values[(first + row) * outputs + k] = column[row];
      }
      if (after) after(*block, first, rows);
    }
  });
}

}  // namespace

Evaluator::Evaluator(const Formula& formula) : tape_(std::make_shared<Tape>(compile(formula))) {}

Index Evaluator::inputs() const { return tape_->inputs; }
Index Evaluator::parameters() const { return tape_->parameters; }
Index Evaluator::outputs() const { return static_cast<Index>(tape_->output_slots.size()); }

std::vector<double> Evaluator::values(MatrixView<double> x, Span<double> parameters,
                                      const Execution& execution) const {
  std::vector<double> result(x.rows * outputs());
  evaluate_blocks(*this, tape_->slots(), x, parameters, execution, result.data());
  return result;
}

Jacobian Evaluator::jacobian(MatrixView<double> x, Span<double> parameters, By by,
                             const Execution& execution) const {
  const Index count = by == By::inputs ? tape_->inputs : tape_->parameters;
  const Index row_size = outputs() * count;
  Jacobian result{std::vector<double>(x.rows * outputs()), std::vector<double>(x.rows * row_size)};
  const auto differentiate = [&](BlockEvaluator& block, Index first, Index rows) {
    for (Index k = 0; k < outputs(); ++k) {
      block.differentiate(k);
      const double* value = block.output(k);
      for (Index j = 0; j < count; ++j) {
        const double* slope = by == By::inputs ? block.by_input(j) : block.by_parameter(j);
        double* to = &result.derivatives[first * row_size + k * count + j];
        for (Index row = 0; row < rows; ++row) {
          to[row * row_size] = std::isnan(value[row]) ? value[row] : slope[row];
        }
      }
    }
  };
  evaluate_blocks(*this, tape_->slots(), x, parameters, execution, result.values.data(),
                  differentiate);
  return result;
}

}  // namespace fewfit::formula
