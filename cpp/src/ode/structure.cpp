#include "ode/structure.hpp"

#include <algorithm>
#include <cmath>

#include "ode/splicing.hpp"
#include "ode/splines.hpp"
#include "support/covariance.hpp"

namespace fewfit::ode {
namespace {

// With this a term of pure noise is taken about once in a hundred fits.
constexpr double kTermPrice = 4;
// The data says less of an inner constant than of a coefficient.
constexpr double kInnerShare = 0.7;
// Two constants are one if they differ by less than three standard errors.
constexpr double kMostDisagreement = 9;

// Normally distributed constants, on which ties are imposed one after another.
class Conditioned {
 public:
  explicit Conditioned(const Estimate& estimate)
      : size_(estimate.parameters.size()),
        means_(estimate.parameters),
        covariance_(invert_gram(estimate.gram, size_).matrix) {}

  double mean(Index i) const { return means_[i]; }

  // Returns the deviance that the tie costs, or NaN, with no change, if the data disagrees or is
  // too vague to agree.
  double impose(const Tie& tie) {
    std::vector<double> with_gap(size_);
    for (Index i = 0; i < size_; ++i)
      with_gap[i] =
          covariance_[tie.later * size_ + i] - tie.sign * covariance_[tie.earlier * size_ + i];
    const double variance = with_gap[tie.later] - tie.sign * with_gap[tie.earlier];
    const double gap = means_[tie.later] - tie.sign * means_[tie.earlier];
    const bool is_vague = variance > 0.1 * std::pow(means_[tie.earlier], 2);
    if (is_vague || !(gap * gap < kMostDisagreement * variance)) return NAN;
    for (Index i = 0; i < size_; ++i) {
      means_[i] -= with_gap[i] * gap / variance;
      for (Index j = 0; j < size_; ++j)
        covariance_[i * size_ + j] -= with_gap[i] * with_gap[j] / variance;
    }
    return gap * gap / variance;
  }

 private:
  Index size_;
  std::vector<double> means_, covariance_;
};

}  // namespace

std::vector<double> constants_of(const Structure& structure) {
  std::vector<double> constants;
  for (const auto& equation : structure) {
    for (const Term& term : equation) {
      constants.push_back(term.coefficient);
      constants.insert(constants.end(), term.inner.begin(), term.inner.end());
    }
  }
  return constants;
}

void set_constants(Structure& structure, const std::vector<double>& constants) {
  auto next = constants.begin();
  for (auto& equation : structure) {
    for (Term& term : equation) {
      term.coefficient = *next++;
      for (double& value : term.inner) value = *next++;
    }
  }
}

double price_of(const Term& term, const Structure& structure, Index own, Index earlier,
                const Record& record) {
  double choice = term.choice;
  for (Index j = 0; j < earlier && !term.monomial; ++j) {
    for (const Term& other : structure[j]) {
      if (j != own && other.key == term.key) choice = std::min(choice, 3.0);
    }
  }
  const double constants = 1 + kInnerShare * term.inner.size();
  return record.thrift * (kTermPrice + choice + record.constant_price * constants);
}

Sharing share_constants(const Structure& structure, const Estimate& estimate,
                        const Record& record) {
  struct Placed {
    const Term* term;
    Index first;
  };
  Sharing sharing;
  Conditioned constants(estimate);
  const auto tie = [&](Index later, Index earlier, double sign, double price) {
    const auto is_tied = [&](const Tie& held) {
      return held.later == later || held.later == earlier;
    };
    if (std::any_of(sharing.ties.begin(), sharing.ties.end(), is_tied)) return false;
    const double cost = constants.impose({later, earlier, sign});
    if (std::isnan(cost)) return false;
    sharing.ties.push_back({later, earlier, sign});
    sharing.saving += std::max(0.0, price - 2 - cost);
    return true;
  };
  std::vector<Placed> placed;
  Index first = 0;
  for (const auto& equation : structure) {
    for (const Term& term : equation) {
      for (const auto& [other, place] : placed) {
        if (other->key != term.key) continue;
        bool alike = true;
        for (std::size_t k = 1; k <= term.inner.size(); ++k) {
          alike = tie(first + k, place + k, 1, kInnerShare * record.constant_price) && alike;
        }
        const double sign = constants.mean(first) * constants.mean(place) < 0 ? -1 : 1;
        if (alike) tie(first, place, sign, record.constant_price);
      }
      placed.push_back({&term, first});
      first += 1 + term.inner.size();
    }
  }
  return sharing;
}

System assemble(const Structure& structure, int order, const Record& record,
                const std::vector<Tie>& ties) {
  using formula::Op;
  System system{chain_of_rates(record.measured, order, record.inputs), {}, record.holds};
  formula::Formula& rates = system.rates;
  const std::vector<double> constants = constants_of(structure);
  std::vector<Index> nodes;
  for (std::size_t k = 0; k < constants.size(); ++k) {
    const auto tie =
        std::find_if(ties.begin(), ties.end(), [&](const Tie& t) { return t.later == k; });
    if (tie == ties.end()) {
      nodes.push_back(rates.parameter(rates.parameters++));
      system.parameters.push_back(constants[k]);
    } else {
      nodes.push_back(rates.call(Op::multiply, {rates.exact(tie->sign), nodes[tie->earlier]}));
    }
  }
  const Index* own = nodes.data();
  for (const auto& equation : structure) {
    std::vector<Index> summands;
    for (const Term& term : equation) {
      const Index shape =
          splice(rates, term.shape, term.shape.outputs[0], [&](Index k) { return own[1 + k]; });
      summands.push_back(rates.call(Op::multiply, {own[0], shape}));
      own += 1 + term.inner.size();
    }
    rates.outputs.push_back(summands.empty() ? rates.exact(0) : rates.call(Op::add, summands));
  }
  return system;
}

}  // namespace fewfit::ode
