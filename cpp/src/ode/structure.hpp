// A choice of terms as one formula, its price, and the constants that its equations share.
#pragma once

#include <vector>

#include "ode/shooting.hpp"
#include "ode/terms.hpp"

namespace fewfit::ode {

// Each term's coefficient and then its inner constants, equation by equation.
std::vector<double> constants_of(const Structure& structure);
void set_constants(Structure& structure, const std::vector<double>& constants);

// In units of the deviance. A shape that one of the first `earlier` equations has costs less, as
// what leaves one state usually enters another; equation `own` is passed over.
double price_of(const Term& term, const Structure& structure, Index own, Index earlier,
                const Record& record);

// A constant that is ± an earlier one.
struct Tie {
  Index later, earlier;
  double sign;
};

struct Sharing {
  std::vector<Tie> ties;
  double saving = 0;  // the price of the constants saved, less the deviance that it costs
};

// Ties the constants of like terms in different equations, wherever the data agrees (Wald's test).
Sharing share_constants(const Structure& structure, const Estimate& estimate, const Record& record);

System assemble(const Structure& structure, int order, const Record& record,
                const std::vector<Tie>& ties = {});

}  // namespace fewfit::ode
