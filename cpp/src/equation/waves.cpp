#include "equation/waves.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "equation/shapes.hpp"
#include "kernels/gram.hpp"
#include "support/isa.hpp"

namespace fewfit::equation {
namespace {

constexpr Index kScanRows = 256;
constexpr Index kMostAngles = 110;
// Frequencies are a quarter of a cycle apart, over the middle 90% of an angle's values.
constexpr double kStep = kPi / 2;
constexpr Index kHarmonics = 24, kHarmonicsOfPairs = 12, kMostPaired = 8;
// A table with few columns can afford a long scan, and may be a long record in time.
constexpr Index kHarmonicsOfFew = 400;
constexpr Index kWavesKept = 5;

// Products of one, two and three variables, while there are few enough.
std::vector<Monomial> angles_of(const std::vector<Variable>& variables) {
  std::vector<Monomial> angles, last = {{}};
  for (int size = 1; size <= 3; ++size) {
    std::vector<Monomial> longer, kept;
    for (const Monomial& start : last) {
      for (int j = start.empty() ? 0 : start.back().variable + 1; j < variables.size(); ++j) {
        if (variables[j].domain == Domain::binary) continue;
        for (const double exponent : {1.0, -1.0}) {
          if (exponent < 0 && variables[j].domain != Domain::positive) continue;
          longer.push_back(times(start, {{j, {exponent}}}));
          double degree = 0;
          for (const Power& power : longer.back()) degree += power.exponent.value;
          if (degree >= 0) kept.push_back(longer.back());
        }
      }
    }
    if (size > 1 && angles.size() + kept.size() > kMostAngles) break;
    angles.insert(angles.end(), kept.begin(), kept.end());
    last = std::move(longer);
  }
  return angles;
}

// c·cos u + s·sin u is a multiple of sin(u + phase).
Term phase_of(double cosine, double sine) { return term_of(fitted(std::atan2(cosine, sine))); }

class Scan {
 public:
  Scan(const std::vector<const double*>& sites, const double* residuals, const Context& context,
       Evaluator& evaluator)
      : evaluator_(evaluator),
        rows_(Rows(context.sample).first(context.variables().size() > 2 ? kScanRows : 1024)),
        length_(rows_.length()),
        residuals_(residuals),
        sites_(sites.size()) {
    evaluator.forward({}, rows_);
    weighted_ = evaluator.scratch(sites_);
    angle_ = evaluator.scratch();
    for (Index site = 0; site < sites_; ++site) {
      const double square = evaluator.kernel.dot(sites[site], sites[site], length_);
      const double* operands[] = {sites[site], residuals};
      evaluator.kernel.product(square > 0 ? 1 / std::sqrt(square) : 0, operands, 2, length_,
                               weighted_ + site * length_);
    }
  }

  // Fills `table` with the harmonics, and returns the lowest frequency.
  double tabulate(const Monomial& monomial, Index count, double* table) {
    evaluator_.monomial(monomial, rows_, nullptr, angle_);
    const double step = kStep / Spread(angle_, residuals_, rows_.first(48), evaluator_).width();
    const double* angle = angle_;
    evaluator_.kernel.product(step, &angle, 1, length_, angle_);
    evaluator_.kernel.harmonics(angle_, count, length_, table);
    evaluator_.work += 2000 + (4 + 0.5 * count) * length_;
    return step;
  }

  void single(const Monomial& monomial, double step, Index count, const double* table) {
    const std::vector<double>& dots = products(table, 2 * count, weighted_, sites_);
    for (Index site = 0; site < sites_; ++site) {
      Index best = 0;
      const double* pairs = &dots[site * 2 * count];
      const auto power = [&](Index k) {
        return std::pow(pairs[2 * k], 2) + std::pow(pairs[2 * k + 1], 2);
      };
      for (Index k = 1; k < count; ++k) best = power(k) > power(best) ? k : best;
      if (!beats_worst(power(best))) continue;
      keep({site,
            {term_of(fitted(step * (best + 1)), monomial),
             phase_of(pairs[2 * best], pairs[2 * best + 1])},
            power(best)});
    }
  }

  struct Harmonics {
    Monomial monomial;
    double step;
    const double* table;
  };

  void pairs(const std::vector<Harmonics>& singles) {
    constexpr Index kSize = 2 * kHarmonicsOfPairs;
    double* scaled = evaluator_.scratch(kSize);
    for (Index site = 0; site < sites_; ++site) {
      for (auto a = singles.begin(); a + 1 < singles.end(); ++a) {
        for (Index i = 0; i < kSize; ++i) {
          const double* operands[] = {a->table + i * length_, weighted_ + site * length_};
          evaluator_.kernel.product(1, operands, 2, length_, scaled + i * length_);
        }
        for (auto b = a + 1; b != singles.end(); ++b) {
          pair(site, *a, *b, products(scaled, kSize, b->table, kSize));
        }
      }
    }
  }

  Index length() const { return length_; }
  std::vector<Wave> waves;

 private:
  // By the formulas for the cosine and sine of a sum of angles.
  void pair(Index site, const Harmonics& a, const Harmonics& b, const std::vector<double>& dots) {
    constexpr Index kSize = 2 * kHarmonicsOfPairs;
    struct {
      double power = 0, first = 0, second = 0, cosine = 0, sine = 0;
    } best;
    for (Index j = 0; j < kHarmonicsOfPairs; ++j) {
      for (Index i = 0; i < kHarmonicsOfPairs; ++i) {
        const double *with_cosine = &dots[2 * j * kSize + 2 * i], *with_sine = with_cosine + kSize;
        for (const double sign : {-1.0, 1.0}) {
          const double cosine = with_cosine[0] - sign * with_sine[1];
          const double sine = with_cosine[1] + sign * with_sine[0];
          const double power = cosine * cosine + sine * sine;
          if (power > best.power)
            best = {power, a.step * (i + 1), sign * b.step * (j + 1), cosine, sine};
        }
      }
    }
    if (!beats_worst(best.power)) return;
    keep({site,
          {term_of(fitted(best.first), a.monomial), term_of(fitted(best.second), b.monomial),
           phase_of(best.cosine, best.sine)},
          best.power});
  }

  const std::vector<double>& products(const double* a, Index a_count, const double* b,
                                      Index b_count) {
    products_.assign(a_count * b_count, 0.0);
    active<kernels::GramKernels>().f64.add_products({a, a_count, length_}, {b, b_count, length_},
                                                    length_, products_.data(), a_count);
    evaluator_.work += a_count * std::max<Index>(b_count, 6) * (8 + length_ / 12.0);
    return products_;
  }

  bool beats_worst(double power) const {
    return power > (waves.size() < kWavesKept ? 0 : waves.back().power);
  }

  void keep(Wave wave) {
    if (waves.size() == kWavesKept) waves.pop_back();
    const auto weaker = [&](const Wave& other) { return other.power < wave.power; };
    waves.insert(std::find_if(waves.begin(), waves.end(), weaker), std::move(wave));
  }

  Evaluator& evaluator_;
  Rows rows_;
  Index length_;
  const double* residuals_;
  Index sites_;
  double *weighted_, *angle_;
  std::vector<double> products_;
};

}  // namespace

std::vector<Wave> scan_waves(const std::vector<const double*>& sites, const double* residuals,
                             const Context& context, Evaluator& evaluator) {
  const Index variables = context.variables().size();
  // A cycle needs about five rows to be seen.
  const Index seen = std::max<Index>(kHarmonicsOfPairs, 0.8 * context.sample.rows());
  Scan scan(sites, residuals, context, evaluator);
  std::vector<Scan::Harmonics> singles;
  double* shared = evaluator.scratch(2 * kHarmonics);
  for (const Monomial& angle : angles_of(context.variables())) {
    const bool single = angle.size() == 1, kept = single && variables <= kMostPaired;
    const Index count = std::min(seen, single && variables <= 3 ? kHarmonicsOfFew : kHarmonics);
    double* table = kept ? evaluator.scratch(2 * count) : shared;
    const double step = scan.tabulate(angle, count, table);
    scan.single(angle, step, count, table);
    if (kept) singles.push_back({angle, step, table});
  }
  std::vector<Wave> waves = std::exchange(scan.waves, {});
  scan.pairs(singles);
  scan.waves.resize(std::min<Index>(scan.waves.size(), 2));
  waves.insert(waves.end(), scan.waves.begin(), scan.waves.end());
  return waves;
}

}  // namespace fewfit::equation
