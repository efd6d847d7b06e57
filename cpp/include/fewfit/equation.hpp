// A short equation in closed form for a table's target, in the table's own units.
//
// The search grows a sum of terms c·∏xᵉ·∏f(sum)ᵖ on what it leaves unexplained, refines all of it
// together, fixes exponents at simple values, and chooses by description length (Rissanen 1978).
// The result does not depend on the thread count.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fewfit/common.hpp"
#include "fewfit/formula.hpp"
#include "fewfit/loss.hpp"

namespace fewfit::equation {

constexpr Index kMaxConstants = 50;
// A category with more levels than this is refused.
constexpr Index kMaxLevels = 1000;

// Relative errors are fitted by least squares on logarithms, and need targets of one sign. They go
// with Loss::squared alone. `automatic` takes whichever is clearly the more likely.
enum class Errors { automatic, absolute, relative };

// What an equation may hold besides sums, products and whole positive powers.
struct Functions {
  bool divide = true;  // negative exponents
  bool power = true;   // exponents that are not whole
  bool exp = true;
  bool log = true;
  bool sin = true;  // and cos
  bool tanh = true;
  bool cosh = true;
  bool max = true;  // max(0, sum)
};

struct Options {
  // The constants for the levels of one category count as one.
  Index max_constants = 15;
  // Multiplies the work that the search may do.
  double effort = 1;
  Errors errors = Errors::automatic;
  Functions functions;
  // Under logistic loss the targets are 0 or 1, and the equation gives the log-odds. Under Poisson
  // and gamma loss it gives the mean.
  Loss loss = Loss::squared;
  double quantile = 0.5;
  // Empty, or for each column its number of levels, which is 0 unless it holds a category as the
  // codes 0, 1, …
  std::vector<Index> levels;
  // Empty, or for each column 1 if the equation may only rise with it over the ranges of the data,
  // −1 if it may only fall, and else 0.
  std::vector<int> monotone;
  // Columns that the equation must read.
  std::vector<Index> required;
  // An equation that may be negative over the ranges of the data is written as max(0, …).
  bool non_negative = false;
  // Empty, or for each row a code from 0. Rows of one group are not independent evidence.
  std::vector<Index> groups;
  std::uint64_t seed = 0;
};

struct Equation {
  // Reads the table's columns, with Result::fills in place of gaps. Its parameters are `constants`.
  formula::Formula formula;
  std::vector<double> constants;
  // constants × constants. NaN where the rows are too few to tell.
  std::vector<double> covariance;
  // The number of constants, as Options::max_constants counts them.
  Index size = 0;
  // How many rows it was fitted to.
  Index rows = 0;
  bool relative = false;
  // For one row of average weight. Under squared loss its root is the RMSE.
  double mean_loss = 0;
  // The description length in nats, less that of the chosen equation.
  double length = 0;
  // Whether it is proved to be finite over the whole box of the columns' ranges. Only a short
  // equation may have a pole there, where no row lies.
  bool finite = true;
};

struct Stats {
  // The equations that were grown from, and those that were fitted.
  Index expanded = 0;
  Index fitted = 0;
};

struct Result {
  // The best equation of each size that betters the smaller ones.
  std::vector<Equation> path;
  Index chosen = 0;
  // Other forms that the data cannot tell from the chosen one.
  std::vector<Equation> rivals;
  // For each column of numbers, what stands in for a gap.
  std::vector<double> fills;
  // The rows that were left out: each has a value far from all others, and goes unexplained.
  std::vector<Index> slips;
  Stats stats;

  const Equation& best() const { return path[chosen]; }
};

// NaN in x is a gap. `weights` may be empty.
Result fit(MatrixView<double> x, Span<double> y, Span<double> weights = {},
           const Options& options = {}, const Execution& execution = {});

// NaN where the equation is undefined, or a column that it reads has a gap and `fills` is empty.
std::vector<double> predict(const Equation& equation, MatrixView<double> x, Span<double> fills = {},
                            const Execution& execution = {});

// In C's notation, with ^ for powers: "6.674*m1*m2*r^-2". The names are x0, x1, … unless given.
std::string text(const Equation& equation, const std::vector<std::string>& names = {},
                 int digits = 6);

}  // namespace fewfit::equation
