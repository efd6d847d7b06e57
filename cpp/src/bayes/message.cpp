#include "bayes/message.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "bayes/likelihood.hpp"
#include "kernels/gram.hpp"
#include "mdl/labels.hpp"
#include "support/aligned.hpp"
#include "support/isa.hpp"

namespace fewfit::bayes {
namespace {

constexpr double kBitsPerNat = 1.4426950408889634;
// Rows × classes. More would cost time and memory, and hardly change a weight.
constexpr Index kMostScores = 1 << 16;
constexpr Index kFewestRows = 2048;
constexpr int kMostNewtonSteps = 12;
// Added to the curvature: enough to cope with copies, and enough to hold a weight at its limit.
constexpr double kDamping = 1;
constexpr double kHeldDamping = 1e15;

}  // namespace

Message::Message(const Labels& labels, std::uint64_t seed, Team& team)
    : labels_(labels), team_(team), log_prior_(log_prior(mdl::class_totals(labels))) {
  auto [rows, factors] =
      mdl::sample_of(labels, std::max(kFewestRows, kMostScores / labels.count), seed);
  // A row of the class that is sampled most fully counts once.
  const double unit = *std::min_element(factors.begin(), factors.end());
  for (const Index row : rows)
    weights_.push_back(labels.weight(row) * (factors[labels.classes[row]] / unit));
  rows_ = std::move(rows);
}

Term Message::evidence_of(const Tree& tree) const {
  const Index classes = labels_.count;
  // By branch and class: for a row of that class, and for a row of another.
  std::vector<float> own;
  std::vector<float> other;
  for (const rules::Rule& branch : tree.feature.branches) {
    const double rest =
        std::max(std::accumulate(branch.counts.begin(), branch.counts.end(), -1.0), 0.0);
    for (Index c = 0; c < classes; ++c) {
      const double count = branch.counts[c];
      own.push_back(static_cast<float>(log_lift(std::max(count - 1, 0.0), rest, log_prior_[c])));
      other.push_back(static_cast<float>(log_lift(count, rest, log_prior_[c])));
    }
  }
  Term term = no_evidence();
  for (Index i = 0; i < rows_.size(); ++i) {
    const Index first = tree.branch_of_row[rows_[i]] * classes;
    const Index label = labels_.classes[rows_[i]];
    std::copy_n(&other[first], classes, &term[i * classes]);
    term[i * classes + label] = own[first + label];
  }
  return term;
}

std::vector<double> Message::expand(const std::vector<const Term*>& terms,
                                    const std::vector<double>& weights, bool derivatives) const {
  const Index classes = labels_.count;
  const auto size = static_cast<Index>(terms.size());
  const auto rows = static_cast<Index>(rows_.size());
  const Index block = divide_up(2048, classes);
  const Index length = derivatives ? 1 + size + size * size : 1;
  return team_.sum(divide_up(rows, block), length, [&](Index task, int /*worker*/, double* sums) {
    const Index first = task * block;
    const Index count = std::min(block, rows - first);
    const auto values_of = [&](Index k) { return terms[k]->data() + first * classes; };
    std::vector<double> shares(count * classes);
    for (Index i = 0; i < count; ++i)
      std::copy_n(log_prior_.begin(), classes, &shares[i * classes]);
    for (Index k = 0; k < size; ++k) {
      const float* values = values_of(k);
      for (Index i = 0; i < shares.size(); ++i) shares[i] += weights[k] * values[i];
    }
    for (Index i = 0; i < count; ++i) {
      const Index row = rows_[first + i];
      const double own = shares[i * classes + labels_.classes[row]];
      sums[0] += weights_[first + i] * (softmax(&shares[i * classes], classes) - own);
    }
    if (!derivatives) return;

    // The Hessian is the Gram matrix of the terms, centred on each row and scaled by these.
    std::vector<double> scales(shares.size());
    for (Index i = 0; i < scales.size(); ++i) {
      scales[i] = std::sqrt(shares[i] * weights_[first + i / classes]);
    }
    const Index stride = padded(count * classes);
    AlignedVector<double> centred(size * stride);
    for (Index k = 0; k < size; ++k) {
      for (Index i = 0; i < count; ++i) {
        const Index row = rows_[first + i];
        const float* values = values_of(k) + i * classes;
        const double mean = std::inner_product(values, values + classes, &shares[i * classes], 0.0);
        sums[1 + k] += weights_[first + i] * (mean - values[labels_.classes[row]]);
        for (Index c = 0; c < classes; ++c) {
          centred[k * stride + i * classes + c] = (values[c] - mean) * scales[i * classes + c];
        }
      }
    }
    active<kernels::GramKernels>().f64.add_lower({centred.data(), size, stride}, stride,
                                                 sums + 1 + size, size);
  });
}

double Message::length(const std::vector<const Term*>& terms,
                       const std::vector<double>& weights) const {
  return expand(terms, weights, false)[0] * kBitsPerNat;
}

double Message::fit_weights(const std::vector<const Term*>& terms,
                            std::vector<double>& weights) const {
  const auto& gram = active<kernels::GramKernels>();
  const auto size = static_cast<Index>(terms.size());
  auto here = expand(terms, weights, true);
  for (int step = 0; step < kMostNewtonSteps; ++step) {
    const double* gradient = here.data() + 1;
    double* hessian = here.data() + 1 + size;
    for (Index k = 0; k < size; ++k) {
      const bool is_held = gradient[k] > 0 ? weights[k] <= 0 : weights[k] >= 1;
      hessian[k * size + k] += is_held ? kHeldDamping : kDamping;
    }
    std::vector<double> move(gradient, gradient + size);
    if (!gram.cholesky(hessian, size)) break;
    gram.cholesky_solve(hessian, size, move.data());
    // The step is halved until it helps, or promises less than a tenth of a nat.
    bool moved = false;
    while (!moved && std::inner_product(move.begin(), move.end(), gradient, 0.0) > 0.1) {
      auto tried = weights;
      for (Index k = 0; k < size; ++k) {
        tried[k] = std::clamp(tried[k] - move[k], 0.0, 1.0);
        move[k] /= 2;
      }
      auto there = expand(terms, tried, true);
      moved = there[0] < here[0];
      if (moved) weights = tried, here = std::move(there);
    }
    if (!moved) break;
  }
  return here[0] * kBitsPerNat;
}

}  // namespace fewfit::bayes
