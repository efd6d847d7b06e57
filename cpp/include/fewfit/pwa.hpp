// Piecewise-affine regression: one affine equation on each of a few polyhedra that fill the space.
//
// The search starts from clustered local fits (Ferrari-Trecate, Muselli, Liberati and Morari 2003)
// and from splits of the last model's regions. It then alternates between the equations and the
// borders, as PARC does (Bemporad 2022).
#pragma once

#include <cstdint>
#include <vector>

#include "fewfit/common.hpp"

namespace fewfit::pwa {

// x belongs to the mode of largest score, the first on a tie. A single mode is an affine model.
struct Model {
  Index features = 0;
  // Both have a row for each mode: one slope a feature, then the intercept.
  std::vector<double> equations;
  std::vector<double> scores;

  Index modes() const { return static_cast<Index>(equations.size()) / (features + 1); }
};

struct Options {
  // 0 chooses from 1 to max_modes by the Bayesian information criterion.
  Index modes = 0;
  Index max_modes = 8;
  std::uint64_t seed = 0;
};

constexpr Index kMaxModes = 64;
// A table may have more rows than this, or more columns, but not both. Several modes have at
// most this many coefficients in all.
constexpr Index kMaxRank = 2000;

// `weights` may be empty. Modes are ordered by where their rows lie along the first feature.
Model fit(MatrixView<double> x, Span<double> y, Span<double> weights, const Options& options = {},
          const Execution& execution = {});

// Throws unless the sizes agree and every number is finite.
void check(const Model& model);

std::vector<double> predict(const Model& model, MatrixView<double> x,
                            const Execution& execution = {});
std::vector<Index> predict_mode(const Model& model, MatrixView<double> x,
                                const Execution& execution = {});

}  // namespace fewfit::pwa
