// What svd does with a request.

#include <rangeholder/svd.hpp>

#include "factorizations/shared_call.hpp"
#include "subspace/frobenius.hpp"
#include "subspace/spectral.hpp"

namespace rangeholder::detail {
namespace {

/// Writes a truncated SVD to the user's storage.
template <class Scalar>
class SvdWriter {
  using Value = Real<Scalar>;

 public:
  SvdWriter(const Request<Scalar>& request, const MakeSvd<Scalar>& make)
      : request_(request), backend_(request.job().backend), make_(make) {}

  void write(const Ritz<Scalar>& ritz, Index k) {
    const Job& job = request_.job();
    out_ = make_(k);
    for (Index first = 0, width = 0; first < k; first += width) {
      // Slices keep an operator's scratch small.
      width = std::min(k - first, std::max<Index>(8, (Index{1} << 23) / (job.rows + job.cols)));
      ritz.left_vectors(first, out_.U.col_range(first, first + width));
      ritz.right_vectors(first, out_.V.col_range(first, first + width));
    }
    fix_signs();
    values_.resize(k);
    std::vector<Value> scaled(k);
    double lost = 0;
    for (Index i = 0; i < k; ++i) {
      values_[i] =
          static_cast<Value>(std::ldexp(ritz.values()[i] * job.norm.fraction, job.norm.exponent));
      scaled[i] = std::ldexp(values_[i], request_.shift());
      lost += std::pow(
          std::ldexp(std::ldexp(scaled[i], -request_.shift()) - values_[i], -job.norm.exponent) /
              job.norm.fraction,
          2);
    }
    loss_ = std::sqrt(lost);
    upload(scaled, out_.S);
  }

  /// What scaling the singular values back lost, in the job's terms.
  double loss() const { return loss_; }

  /// The squares of the singular values, in the job's terms.
  std::vector<double> gains() const {
    const Magnitude norm = request_.job().norm;
    std::vector<double> squares(values_.begin(), values_.end());
    for (double& value : squares)
      value = std::pow(std::ldexp(value, -norm.exponent) / norm.fraction, 2);
    return squares;
  }

  /// U and S V^H at the job's scale, in the caller's frame.
  Factors<Scalar> factors() const {
    const Index k = out_.U.cols();
    const auto S = backend_.scratch().take<Value>(k, 1);
    const auto right = backend_.scratch().take<Scalar>(k, out_.V.row_axis());
    upload(values_, S);
    backend_.kernels<Scalar>().conjugate(out_.V.transposed(), right);
    backend_.kernels<Scalar>().scale_rows(S, right);
    return {{out_.U}, right};
  }

 private:
  void upload(const std::vector<Value>& from, Ref<Value> to) const {
    if (from.empty()) return;
    backend_.queue().copy(Direction::from_host, from.data(), to.data(),
                          from.size() * sizeof(Value));
    backend_.queue().fence("the singular values");
  }

  void fix_signs() const {
    auto& kernels = backend_.kernels<Scalar>();
    const Scratch::Frame frame(backend_.scratch());
    const auto largest = backend_.scratch().take<Scalar>(out_.U.cols(), 1);
    kernels.largest_entries(out_.U, largest);
    kernels.apply_phases(largest, true, out_.U.transposed());
    kernels.apply_phases(largest, true, out_.V.transposed());
  }

  const Request<Scalar>& request_;
  Backend& backend_;
  const MakeSvd<Scalar>& make_;
  SvdStorage<Scalar> out_;
  std::vector<Value> values_;
  double loss_ = 0;
};

template <class Scalar>
SvdSummary whole_svd(Backend& backend, const Operand<Scalar>& A, const Target& target,
                     const Options& options, const MakeSvd<Scalar>& make) {
  const Scratch::Frame frame(backend.scratch());
  const Scratch::Frame held(backend.held());
  const Request<Scalar> request(backend, "svd", A, target, options, Plan::svd);
  const auto summary = [&](const Verdict& verdict) {
    return SvdSummary{A.rows.size, A.cols.size, request.finished(verdict)};
  };
  if (const auto verdict = request.trivial_verdict()) {
    const SvdStorage<Scalar> out = make(verdict->rank);
    backend.kernels<Scalar>().identity(0, out.U);
    backend.kernels<Real<Scalar>>().zero(out.S);
    backend.kernels<Scalar>().identity(0, out.V);
    return summary(*verdict);
  }
  std::optional<Ref<Scalar>> copy;
  const Operand<Scalar> X = request.prepare(copy);
  Reflectors<Scalar> basis(A.rows, &backend.held());
  SvdWriter<Scalar> writer(request, make);
  const auto write = [&](const Ritz<Scalar>& ritz, Index k) { writer.write(ritz, k); };
  const auto factors = [&] { return writer.factors(); };
  const auto both = [&](const Ritz<Scalar>& ritz, Index k) {
    write(ritz, k);
    return factors();
  };
  Verdict verdict =
      request.is_spectral()
          ? find_spectral<Scalar>(request.job(), X, basis, both)
          : find_frobenius<Scalar>(request.job(), X, request.first_pass(), write, factors, basis);
  request.add_loss(writer.loss(), verdict);
  request.forecast([&] { return writer.gains(); }, verdict);
  return summary(verdict);
}

}  // namespace

template <class Scalar>
SvdSummary find_svd(Backend& backend, const Distribution& distribution,
                    const Operand<Scalar>& shard, const Target& target, const Options& options,
                    const MakeSvd<Scalar>& make) {
  const auto body = [&](const Operand<Scalar>& A, const Options& shared) {
    return whole_svd<Scalar>(backend, A, target, shared, [&](Index r) {
      const SvdStorage<Scalar> own = make(r);
      return SvdStorage<Scalar>{own.U.over(A.rows, r), own.S, own.V.over(A.cols, r)};
    });
  };
  return on_whole_matrix(backend, "svd", distribution, shard, target, options, body);
}

#define RANGEHOLDER_INSTANTIATE(Scalar)                                               \
  template SvdSummary find_svd(Backend&, const Distribution&, const Operand<Scalar>&, \
                               const Target&, const Options&, const MakeSvd<Scalar>&);
RANGEHOLDER_FOR_EACH_SCALAR(RANGEHOLDER_INSTANTIATE)
#undef RANGEHOLDER_INSTANTIATE

}  // namespace rangeholder::detail
