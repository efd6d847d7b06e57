#include "gmdh/pairs/pair_search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "gmdh/pairs/pair_sums.hpp"
#include "gmdh/pairs/shortlist.hpp"
#include "support/isa.hpp"

namespace fewfit::gmdh {
namespace {

// A tile's sums and factors fit the second-level cache.
constexpr Index kTileP = 51;
constexpr Index kTileQ = 128;
// Threads share a tile's rows, unless there are few rows and many tiles.
constexpr Index kRowsToShare = 4096;
constexpr Index kTilesToShare = 8;
// With 1 − correlation² below this, sums of fourth powers have lost half their digits.
constexpr double kCollinear = 1e-4;

// A nearly collinear pair, and the linear nodes that give its sum and its difference.
struct Rotation {
  Source p, q;
  double score;
  double sum[3], difference[3];

  bool operator<(const Rotation& other) const {
    return std::tie(score, p, q) < std::tie(other.score, other.p, other.q);
  }
};

// Adds factor · u · v, for linear forms in 1, p and q, to a node's terms.
void add_product(double factor, const double* u, const double* v, double* a) {
  constexpr int kTermOf[3][3] = {{0, 1, 2}, {1, 4, 3}, {2, 3, 5}};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) a[kTermOf[i][j]] += factor * u[i] * v[j];
  }
}

class Search {
 public:
  Search(Passes& passes, const Network& network, const PairQuery& query)
      : passes_(passes),
        network_(network),
        query_(query),
        terms_(static_cast<Index>(query.form)),
        scoring_{query.splits.parts, query.splits.count(), query.splits.roles.data(),
                 query.first,        query.second,         passes.precise ? 1e-11 : 1e-4},
        best_(passes.team.size(), Shortlist<PairFit>(query.keep)),
        collinear_(passes.team.size(), Shortlist<Rotation>(4 * query.keep)),
        scratch_(passes.team.size(), AlignedVector<double>(kernels::criteria_scratch_size(kTerms) +
                                                           (2 + kTerms) * kTileQ)) {}

  std::vector<PairFit> run() {
    const std::vector<Tile> tiles = all_tiles();
    if (tiles.size() >= kTilesToShare && passes_.rows.count(query_.parts) < kRowsToShare) {
      passes_.team.for_each(tiles.size(), [&](Index t, int worker) {
        score(tiles[t], PairSums(passes_, network_, tiles[t], query_.parts, worker), worker);
      });
    } else {
      for (const Tile& tile : tiles)
        score(tile, PairSums(passes_, network_, tile, query_.parts), 0);
    }
    const std::vector<Rotation> rotations = Shortlist<Rotation>::merged(std::move(collinear_));
    constexpr Index kAtOnce = 8;
    for (Index first = 0; first < rotations.size(); first += kAtOnce) {
      rescore({&rotations[first], std::min<Index>(kAtOnce, rotations.size() - first)});
    }
    return Shortlist<PairFit>::merged(std::move(best_));
  }

 private:
  std::vector<Tile> all_tiles() const {
    const Index count = query_.sources.size();
    std::vector<Tile> tiles;
    for (Index i = 0; i < query_.leaders; i += kTileP) {
      const Span<Source> p(&query_.sources[i], std::min(kTileP, query_.leaders - i));
      for (Index j = std::max(i + 1, query_.first_partner); j < count; j += kTileQ) {
        tiles.push_back({p, {&query_.sources[j], std::min(kTileQ, count - j)}, j - i});
      }
    }
    return tiles;
  }

  // The rows that the kernel writes for p_i with `count` partners from q_j on.
  const double* fit(PairSums& sums, Index i, Index j, Index count, int worker) {
    double* out = scratch_[worker].data();
    active<kernels::CriteriaKernels>().score(sums.systems(i, j, terms_).data(), terms_, count,
                                             scoring_, out + (2 + kTerms) * kTileQ, out, kTileQ);
    return out;
  }

  PairFit read_fit(Source p, Source q, const double* fitted) const {
    PairFit pair{p, q, fitted[0] + query_.penalty(p, q), fitted[kTileQ], {}};
    for (Index term = 0; term < terms_; ++term) pair.a[term] = fitted[(2 + term) * kTileQ];
    return pair;
  }

  void score(const Tile& tile, PairSums sums, int worker) {
    double least_of_q[kTileQ];
    std::transform(tile.q.begin(), tile.q.end(), least_of_q, std::cref(query_.least_penalty));
    for (Index i = 0; i < tile.p.size(); ++i) {
      const Index first = std::max<Index>(0, i + 1 - tile.lead);
      if (first >= tile.q.size()) break;
      passes_.team.poll();
      const double least_of_p = query_.least_penalty(tile.p[i]);
      const double* fitted = fit(sums, i, first, tile.q.size() - first, worker);
      for (Index j = first; j < tile.q.size(); ++j, ++fitted) {
        const bool deferred = query_.resolve_collinear && defer(tile, sums, i, j, *fitted, worker);
        if (!deferred && *fitted + (least_of_p + least_of_q[j]) <= best_[worker].cutoff()) {
          best_[worker].consider(read_fit(tile.p[i], tile.q[j], fitted));
        }
      }
    }
  }

  // Sets the pair aside for rescoring if it is nearly collinear.
  bool defer(const Tile& tile, PairSums& sums, Index i, Index j, double score, int worker) {
    const auto total = [&](int a, int b) {
      double value = 0;
      for (Index part = 0; part < scoring_.parts; ++part) value += sums.sum(part, i, j, a, b);
      return value;
    };
    const double weight = total(0, 0), p = total(1, 0), q = total(0, 1);
    const double p_scatter = weight * total(2, 0) - p * p;
    const double q_scatter = weight * total(0, 2) - q * q;
    const double shared = weight * total(1, 1) - p * q;
    if (!(p_scatter > 0 && q_scatter > 0 &&
          shared * shared > (1 - kCollinear) * p_scatter * q_scatter)) {
      return false;
    }
    const double u = weight / std::sqrt(p_scatter) / 2;
    const double v = std::copysign(weight / std::sqrt(q_scatter) / 2, shared);
    // A product node in the rotated pair would not be one in the original, so it keeps its score.
    if (query_.form == NodeForm::product) return false;
    collinear_[worker].consider({tile.p[i],
                                 tile.q[j],
                                 score + query_.penalty(tile.p[i], tile.q[j]),
                                 {-(u * p + v * q) / weight, u, v},
                                 {-(u * p - v * q) / weight, u, -v}});
    return true;
  }

  void rescore(Span<Rotation> rotations) {
    Network rotated = network_;
    std::vector<Source> p, q;
    for (const Rotation& rotation : rotations) {
      p.push_back(~Index(rotated.nodes.size()));
      std::copy_n(rotation.sum, 3, add_node(rotated, rotation.p, rotation.q).a);
      q.push_back(~Index(rotated.nodes.size()));
      std::copy_n(rotation.difference, 3, add_node(rotated, rotation.p, rotation.q).a);
    }
    PairSums sums(passes_, rotated, {p, q, 1}, query_.parts);
    for (Index i = 0; i < rotations.size(); ++i) {
      drop_faint_terms(sums, i);
      const Rotation& rotation = rotations[i];
      const PairFit turned = read_fit(rotation.p, rotation.q, fit(sums, i, i, 1, 0));
      PairFit pair{turned.p, turned.q, turned.score, turned.second_score, {}};
      constexpr double kOne[3] = {1, 0, 0};
      for (int term = 0; term < terms_; ++term) {
        std::vector<const double*> factors(kPowerOfP[term], rotation.sum);
        factors.insert(factors.end(), kPowerOfQ[term], rotation.difference);
        factors.resize(2, kOne);
        add_product(turned.a[term], factors[0], factors[1], pair.a);
      }
      best_[0].consider(pair);
    }
  }

  // A term this faint would need coefficients so large that their rounding outweighs it. A zero on
  // the diagonal makes the solver leave it out.
  void drop_faint_terms(PairSums& sums, Index i) const {
    constexpr double kFaint = 1e-9;
    double weight = 0, square = 0;
    for (Index part = 0; part < scoring_.parts; ++part) {
      weight += sums.sum(part, i, i, 0, 0);
      square += sums.sum(part, i, i, 0, 2);
    }
    for (Index part = 0; part < scoring_.parts; ++part) {
      if (square < kFaint * weight) sums.sum(part, i, i, 0, 4) = 0;
      if (square < kFaint * kFaint * weight)
        sums.sum(part, i, i, 0, 2) = sums.sum(part, i, i, 2, 2) = 0;
    }
  }

  Passes& passes_;
  const Network& network_;
  const PairQuery& query_;
  Index terms_;
  kernels::Scoring scoring_;
  std::vector<Shortlist<PairFit>> best_;
  std::vector<Shortlist<Rotation>> collinear_;
  std::vector<AlignedVector<double>> scratch_;
};

}  // namespace

std::vector<PairFit> search_pairs(Passes& passes, const Network& network, const PairQuery& query) {
  if (query.sources.size() != 1) return Search(passes, network, query).run();
  // A lone source is paired with itself.
  PairQuery doubled = query;
  doubled.sources.push_back(query.sources[0]);
  doubled.resolve_collinear = false;
  return Search(passes, network, doubled).run();
}

}  // namespace fewfit::gmdh
