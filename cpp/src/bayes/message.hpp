// The length of a message that gives each row's class from a network's probabilities. A row is
// taken out of the counts that predict it, so a feature gains nothing by learning rows by heart.
#pragma once

#include <cstdint>
#include <vector>

#include "bayes/tree.hpp"

namespace fewfit::bayes {

// Evidence for each class, on each of the message's rows.
using Term = std::vector<float>;

class Message {
 public:
  Message(const Labels& labels, std::uint64_t seed, Team& team);

  Term no_evidence() const { return Term(rows_.size() * labels_.count); }
  Term evidence_of(const Tree& tree) const;

  // In bits, with the terms weighted and added to the prior.
  double length(const std::vector<const Term*>& terms, const std::vector<double>& weights) const;
  // Moves the weights toward the shortest message, each between 0 and 1, and returns that
  // message's length.
  double fit_weights(const std::vector<const Term*>& terms, std::vector<double>& weights) const;

 private:
  // The length in nats, then if asked for its gradient and the lower triangle of its Hessian.
  std::vector<double> expand(const std::vector<const Term*>& terms,
                             const std::vector<double>& weights, bool derivatives) const;

  Labels labels_;
  Team& team_;
  std::vector<double> log_prior_;
  std::vector<Index> rows_;
  std::vector<double> weights_;
};

}  // namespace fewfit::bayes
