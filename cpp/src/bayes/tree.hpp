// Grows one network feature: a tree that branches wherever that shortens the classes' description.
#pragma once

#include <cstdint>
#include <vector>

#include "fewfit/bayes.hpp"
#include "support/team.hpp"

namespace fewfit::bayes {

struct Tree {
  Feature feature;
  // Each training row's branch.
  std::vector<std::int32_t> branch_of_row;
  // What it takes to name its columns and cuts.
  double bits = 0;
  Index depth = 0;
};

class TreeGrower {
 public:
  // Trees are made of `columns`, and its other functions take positions among these.
  TreeGrower(const Inputs& inputs, const Labels& labels, const std::vector<Index>& columns,
             Team& team);

  // A seed that matters only beside another column has no good cut, and is cut `evenly`.
  Tree grow(Index seed, Index max_depth, bool evenly) const;

 private:
  struct Predictor {
    Index column;
    mdl::Scale scale;
    std::vector<std::uint8_t> levels;
  };
  using RowList = std::vector<std::int32_t>;
  using Conditions = std::vector<rules::Condition>;

  std::vector<double> count(const Predictor& predictor, const RowList& rows) const;
  void branch(const Predictor& predictor, const std::vector<double>& cuts, const RowList& rows,
              const Conditions& path, Index max_depth, Tree& tree) const;
  void extend(const RowList& rows, const Conditions& path, Index max_depth, Tree& tree) const;

  Labels labels_;
  Team& team_;
  double naming_bits_;
  double price_;
  std::vector<Predictor> predictors_;
};

}  // namespace fewfit::bayes
