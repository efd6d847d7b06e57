// The monomials with whole exponents, scored at one place in an equation as a climb reaches them.
#pragma once

#include <cstdint>
#include <unordered_set>
#include <vector>

#include "equation/screen.hpp"

namespace fewfit::equation {

Monomial whole_exponents(Monomial monomial);
bool on_lattice(const Monomial& monomial, const Context& context);
// Gains less a price. Large ones are predicted poorly, so the price then counts in proportion.
Gains net_of(Gains gains, double price);

struct Point {
  Monomial monomial;
  Gains scores;
  bool expanded = false;
};

class Lattice {
 public:
  // A monomial m there changes the output along weight · m.
  Lattice(const double* weight, const Context& context, Screen& screen, Evaluator& evaluator)
      : weight_(weight), context_(context), screen_(screen), evaluator_(evaluator) {}

  void visit(const std::vector<Monomial>& monomials);
  // By the gain of this stage: best first, until the best point has stood for a while.
  void climb(int stage);

  std::vector<Point> points;
  double best = -HUGE_VAL;

 private:
  const double* weight_;
  const Context& context_;
  Screen& screen_;
  Evaluator& evaluator_;
  std::unordered_set<std::uint64_t> seen_;
};

}  // namespace fewfit::equation
