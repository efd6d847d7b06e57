#include "support/isa.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#include "fewfit/common.hpp"
#include "support/check.hpp"

namespace fewfit {
namespace {

constexpr std::array<const char*, 3> kNames = {"baseline", "avx2", "avx512"};

Isa widest_supported() {
#ifdef FEWFIT_X86
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2")) {
    const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    return avx512 ? Isa::avx512 : Isa::avx2;
  }
#endif
  return Isa::baseline;
}

Isa widest_allowed() {
  const char* limit = std::getenv("FEWFIT_ISA");
  if (limit == nullptr || *limit == '\0') return Isa::avx512;
  const auto name = std::find(kNames.begin(), kNames.end(), std::string_view(limit));
  require(name != kNames.end(), "FEWFIT_ISA must be baseline, avx2 or avx512, got ", limit);
  return static_cast<Isa>(name - kNames.begin());
}

}  // namespace

Isa active_isa() {
  static const Isa isa = std::min(widest_supported(), widest_allowed());
  return isa;
}

const char* instruction_set() { return kNames[static_cast<int>(active_isa())]; }

}  // namespace fewfit
