// What a new column in the Jacobian would gain, once a model's own parameters have moved with it.
#pragma once

#include <array>
#include <vector>

#include "equation/context.hpp"

namespace fewfit::equation {

// In nats: with the model's exponents as they are, and with them all freed.
using Gains = std::array<double, 2>;

class Screen {
 public:
  // Leaves the model's derivatives in the fitter's evaluator, which must not be used otherwise
  // while this lives.
  Screen(const Model& model, const Context& context, Fitter& fitter);

  const double* residuals() const { return basis_; }
  // Room for one more column.
  double* next();
  // The gains of the columns that were added since the last call.
  std::vector<Gains> take();
  // The gain of multiplying `weight` by a constant for each level of a category.
  double gain_of_levels(const double* weight, int category) const;

 private:
  void add_to_basis();
  void score_pending();
  double nats(double explained, double unexplained) const;

  Evaluator& evaluator_;
  Rows rows_;
  AlignedVector<double> storage_;
  // The residuals, then orthonormal columns: those of the model's free numbers, then the others.
  double* basis_;
  Index size_ = 1;
  std::array<Index, 2> ends_{};
  std::vector<double> along_;  // the residuals' coordinates
  std::array<double, 2> unexplained_{};
  double* pending_;
  Index pending_count_ = 0;
  std::vector<Gains> gains_;
  std::vector<double> products_;
};

}  // namespace fewfit::equation
