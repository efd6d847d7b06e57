#include "ode/screening.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "kernels/gram.hpp"
#include "ode/splicing.hpp"
#include "ode/subsets.hpp"
#include "support/isa.hpp"

namespace fewfit::ode {
namespace {

using formula::Formula;
using formula::Op;

constexpr double kNudge = 1e-3;
constexpr Index kMostInSeed = 36;
constexpr std::size_t kMostProposals = 40;

// An output for each column of each term's Group.
Formula columns_of(const std::vector<Term>& library) {
  Formula all{library[0].shape.inputs, 0, {}, {}};
  for (const Term& term : library) {
    const auto nudged = [&](Index which) {
      return splice(all, term.shape, term.shape.outputs[0], [&](Index k) {
        return all.number(term.inner[k] * (k == which ? 1 + kNudge : 1));
      });
    };
    const Index plain = nudged(-1);
    all.outputs.push_back(plain);
    for (std::size_t k = 0; k < term.inner.size(); ++k) {
      const Index change =
          all.call(Op::add, {nudged(k), all.call(Op::multiply, {all.number(-1), plain})});
      all.outputs.push_back(all.call(Op::multiply, {all.number(1 / kNudge), change}));
    }
  }
  return guarded(all);
}

// In the model's parameters, and then in the library's columns as additions to one state's rate.
NormalEquations sensitivities(const Smoother& smoother, Index state,
                              const std::vector<Term>& library) {
  const formula::Evaluator columns(columns_of(library));
  const Steps& steps = smoother.steps();
  const Index d = steps.states;
  const Index count = columns.outputs();
  const Index width = columns.inputs();
  formula::BlockEvaluator block(columns, kNodesInPass * kStages);
  return smoother.equations(count, [&](Index first, Index rows, Index stride, double* out) {
    block.evaluate(row_major(&steps.points[first * kStages * width], rows * kStages, width));
    std::vector<double> weights(d * rows * kStages);
    for (Index k = 0; k < rows * kStages; ++k) {
      for (Index i = 0; i < d; ++i)
        weights[(k / kStages * d + i) * kStages + k % kStages] =
            steps.by_rate[((first * kStages + k) * d + i) * d + state];
    }
    for (Index c = 0; c < count; ++c) {
      const double* values = block.output(c);
      const double* weight = weights.data();
      for (Index at = 0; at < rows; ++at, values += kStages) {
        for (Index i = 0; i < d; ++i, weight += kStages) {
          out[(at * d + i) * stride + c] = weight[0] * values[0] + weight[1] * values[1] +
                                           weight[2] * values[2] + weight[3] * values[3];
        }
      }
    }
  });
}

// The library's columns and the residual, less what the parameters `others` explain of them.
SubsetProblem projected(const NormalEquations& full, std::vector<Index> others, Index parameters) {
  const Index size = full.descent.size();
  const Index skipped = others.size();
  std::vector<Index> order = std::move(others);
  for (Index c = parameters; c < size; ++c) order.push_back(c);
  const Index width = order.size() + 1;
  std::vector<double> matrix(width * width, 0.0);
  const auto is_sound = [&](Index c) { return std::isnormal(full.gram[c * size + c]); };
  for (Index j = 0; j + 1 < width; ++j) {
    for (Index i = j; i + 1 < width && is_sound(order[j]); ++i) {
      matrix[j * width + i] = is_sound(order[i]) ? full.gram[order[j] * size + order[i]] : 0;
    }
    matrix[j * width + width - 1] = is_sound(order[j]) ? full.descent[order[j]] : 0;
    if (j < skipped)
      matrix[j * width + j] = is_sound(order[j]) ? matrix[j * width + j] * (1 + 1e-11) : 1;
  }
  matrix.back() = full.loss;
  SubsetProblem problem;
  problem.width = width - skipped;
  for (Index j = skipped; j < width; ++j) problem.least.push_back(1e-12 * matrix[j * width + j]);
  if (!active<kernels::GramKernels>().partial_cholesky(matrix.data(), width, skipped))
    std::fill(matrix.begin(), matrix.end(), 0.0);
  problem.gram.resize(problem.width * problem.width);
  for (Index j = 0; j < problem.width; ++j) {
    for (Index i = j; i < problem.width; ++i) {
      problem.gram[j * problem.width + i] = problem.gram[i * problem.width + j] =
          matrix[(skipped + j) * width + skipped + i];
    }
  }
  return problem;
}

// Adds coefficient · column to the target.
void restore(SubsetProblem& problem, Index column, double coefficient) {
  const Index width = problem.width;
  const Index target = width - 1;
  for (Index c = 0; c < width; ++c)
    problem.gram[target * width + c] += coefficient * problem.gram[column * width + c];
  for (Index r = 0; r < width; ++r)
    problem.gram[r * width + target] += coefficient * problem.gram[r * width + column];
}

std::vector<Term> terms_in(const Subset& subset, const std::vector<Term>& library) {
  std::vector<Term> terms;
  const double* own = subset.coefficients.data();
  for (const Index g : subset.groups) {
    Term& term = terms.emplace_back(library[g]);
    term.coefficient = *own++;
    for (double& value : term.inner) {
      const double change = *own++ / term.coefficient;
      if (std::isfinite(change)) value *= std::exp(std::clamp(change, -0.7, 0.7));
    }
  }
  return terms;
}

}  // namespace

std::vector<Proposal> propose(const Record& record, const Smoother& smoother,
                              const Structure& structure, Index equation, std::vector<Term> library,
                              Index max_terms, Team& team) {
  const Index plain =
      std::find_if(library.begin(), library.end(), [](const Term& t) { return !t.monomial; }) -
      library.begin();
  std::vector<Index> present, others;
  Index parameters = 0;
  for (Index j = 0; j < record.measured; ++j) {
    for (const Term& term : structure[j]) {
      for (std::size_t k = 0; k <= term.inner.size(); ++k, ++parameters) {
        if (j != equation) others.push_back(parameters);
      }
      const auto same = std::find_if(library.begin(), library.end(), [&](const Term& t) {
        return t.key == term.key && t.inner == term.inner;
      });
      if (j == equation) present.push_back(same - library.begin());
      if (same == library.end()) library.push_back(term);
    }
  }
  const Index state = smoother.steps().states - record.measured + equation;
  const NormalEquations full = sensitivities(smoother, state, library);
  if (!std::isfinite(full.loss)) return {};
  SubsetProblem problem = projected(full, others, parameters);
  std::map<std::string, Index> kinds;
  Index column = 0;
  for (const Term& term : library) {
    const Index kind = kinds.emplace(term.key, kinds.size()).first->second;
    problem.groups.push_back({column, static_cast<Index>(1 + term.inner.size()),
                              price_of(term, structure, equation, record.measured, record), kind});
    column += problem.groups.back().columns;
  }
  for (std::size_t k = 0; k < present.size(); ++k) {
    restore(problem, problem.groups[present[k]].first, structure[equation][k].coefficient);
  }
  std::sort(present.begin(), present.end());

  // Monomials have a search of their own, as the many near copies of a shape would crowd them out.
  std::vector<Index> polynomial(std::min(plain, kMostInSeed));
  std::iota(polynomial.begin(), polynomial.end(), Index{0});
  std::vector<Subset> found = best_subsets(problem, plain, {present, polynomial}, max_terms, team);
  if (plain < library.size()) {
    const std::vector<Subset> more =
        best_subsets(problem, library.size(), {present, found.empty() ? present : found[0].groups},
                     max_terms, team);
    found.insert(found.end(), more.begin(), more.end());
    std::stable_sort(found.begin(), found.end(),
                     [](const Subset& a, const Subset& b) { return a.cost < b.cost; });
  }
  const double cost = problem.solve(present).cost;
  std::vector<Proposal> proposals;
  for (std::size_t k = 0; k < std::min(found.size(), kMostProposals); ++k) {
    proposals.push_back({terms_in(found[k], library), found[k].cost - cost});
  }
  return proposals;
}

}  // namespace fewfit::ode
