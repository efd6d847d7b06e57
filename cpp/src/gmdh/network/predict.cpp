#include <algorithm>
#include <utility>

#include "gmdh/network/network.hpp"
#include "support/aligned.hpp"
#include "support/check.hpp"
#include "support/isa.hpp"
#include "support/team.hpp"

namespace fewfit::gmdh {
namespace {

// A tile's slots stay in the first-level cache. Fewer than kSharedRows do not pay for a thread.
constexpr Index kTileRows = 128;
constexpr Index kTaskRows = 16 * kTileRows, kSharedRows = 4 * kTaskRows;

template <class T>
std::vector<double> outputs(const Network& network, MatrixView<T> x, const Execution& execution) {
  check(network, x.cols);
  const auto& kernel = active<kernels::NetworkKernels>();
  const kernels::Graph graph = graph_of(network);
  const Index slots = graph.input_count + graph.node_count;
  const Index stride = std::min(kTileRows, padded(x.rows));
  std::vector<double> predictions(x.rows);

  Team team(execution);
  std::vector<AlignedVector<double>> tiles(team.size());
  const Index task_rows = x.rows > kSharedRows ? kTaskRows : kSharedRows;
  team.for_each(divide_up(x.rows, task_rows), [&](Index task, int worker) {
    AlignedVector<double>& values = tiles[worker];
    values.resize((slots + 2) * stride);
    double* output = values.data() + slots * stride;
    double* beyond = output + stride;
    const Index end = std::min(x.rows, (task + 1) * task_rows);
    for (Index first = task * task_rows; first < end; first += kTileRows) {
      const Index rows = std::min(kTileRows, end - first);
      std::fill_n(beyond, stride, 0.0);
      for (Index slot = 0; slot < graph.input_count; ++slot) {
        const Input& input = network.inputs[slot];
        double* column = values.data() + slot * stride;
        const T* from = &x(first, input.column);
        for (Index row = 0; row < rows; ++row) column[row] = from[row * x.row_stride];
        kernel.scale_input(input, column, padded(rows), beyond);
      }
      kernel.f64.forward(graph, values.data(), nullptr, stride, padded(rows), output);
      for (Index row = 0; row < rows; ++row) predictions[first + row] = output[row] + beyond[row];
    }
  });
  return predictions;
}

template <class T>
std::vector<double> ranges_of(MatrixView<T> x, Span<Index> columns) {
  std::vector<double> ranges;
  for (const Index column : columns) {
    require(column >= 0 && column < x.cols, "there is no column ", column);
    ranges.insert(ranges.end(), {kUnbounded, -kUnbounded});
  }
  // A tile of rows at a time serves both memory orders.
  for (Index first = 0; first < x.rows; first += kTileRows) {
    for (Index j = 0; j < columns.size(); ++j) {
      double low = ranges[2 * j], high = ranges[2 * j + 1];
      for (Index row = first; row < std::min(x.rows, first + kTileRows); ++row) {
        low = std::min<double>(low, x(row, columns[j]));
        high = std::max<double>(high, x(row, columns[j]));
      }
      ranges[2 * j] = low;
      ranges[2 * j + 1] = high;
    }
  }
  return ranges;
}

}  // namespace

std::vector<double> predict(const Network& network, MatrixView<double> x,
                            const Execution& execution) {
  return outputs(network, x, execution);
}

std::vector<double> predict(const Network& network, MatrixView<float> x,
                            const Execution& execution) {
  return outputs(network, x, execution);
}

std::vector<double> predict_rows(Network network, const Matrix& x, const std::vector<Index>& rows) {
  std::vector<double> values;
  for (Index slot = 0; slot < network.inputs.size(); ++slot) {
    const Index column = std::exchange(network.inputs[slot].column, slot);
    for (const Index row : rows) values.push_back(x(row, column));
  }
  return predict(network, column_major(values.data(), rows.size(), network.inputs.size()), {1, {}});
}

std::vector<double> column_ranges(MatrixView<double> x, Span<Index> columns) {
  return ranges_of(x, columns);
}

std::vector<double> column_ranges(MatrixView<float> x, Span<Index> columns) {
  return ranges_of(x, columns);
}

}  // namespace fewfit::gmdh
