// Groups the samples of a simulator's complex input so that the group explains as much of their
// influence as possible, by Sobol' indices (Roux, Loisel and Buis).
//
// Each sample l is run at the same points z of the other inputs. Row l of `y` holds its results,
// point after point, with `outputs` values at each. Variances are summed over the outputs. Weights
// of the samples are optional.
#pragma once

#include <cstdint>
#include <vector>

#include "fewfit/common.hpp"

namespace fewfit::sensitivity {

using Label = std::int32_t;

// `main` maximises S_c, exactly where there is one output. `total` minimises S_u^T.
enum class Criterion { main, total };

struct Options {
  // A grouping is found for each of these numbers of groups.
  std::vector<Index> groups = {3};
  Criterion criterion = Criterion::total;
  // Further starts, beside those from PDDP and from the main effect. −1 takes as many as are quick.
  Index starts = -1;
  std::uint64_t seed = 0;
};

// s_c + s_cz + s_u_total + Result::s_z = 1.
struct Grouping {
  // Fewer than asked for if fewer samples differ. They are in the order of their mean responses.
  Index groups = 0;
  std::vector<Label> labels;
  std::vector<double> profiles;  // each group's mean row of y
  double s_c = 0;
  double s_cz = 0;
  double s_u_total = 0;
};

// s_l + s_z + s_lz = 1.
struct Result {
  double variance = 0;
  double s_l = 0;
  double s_z = 0;
  double s_lz = 0;
  std::vector<Grouping> groupings;
};

Result cluster_inputs(MatrixView<double> y, Index outputs, Span<double> weights,
                      const Options& options, const Execution& execution = {});

// The indices of the caller's own grouping, with labels from 0 and below the number of samples.
Result decompose(MatrixView<double> y, Index outputs, Span<double> weights, Span<Label> labels,
                 const Execution& execution = {});

// The groups of new samples, run at the points of `profiles`.
std::vector<Label> assign(Span<double> profiles, Criterion criterion, MatrixView<double> y,
                          Index outputs, const Execution& execution = {});

}  // namespace fewfit::sensitivity
