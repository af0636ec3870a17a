// pca, and transform, which applies what pca wrote to new rows. The names mean what they do in
// scikit-learn's PCA and StandardScaler.

#include <rangeholder/operators.hpp>
#include <rangeholder/svd.hpp>

#include "cli/columns.hpp"
#include "cli/command_files.hpp"
#include "cli/narrowing.hpp"

namespace rangeholder::cli {
namespace {

template <class Scalar>
using HostMatrix = Kokkos::View<Scalar**, Kokkos::LayoutLeft, Kokkos::HostSpace>;

template <class Scalar>
Scalar conjugate_of(Scalar x) {
  if constexpr (std::is_floating_point_v<Scalar>) {
    return x;
  } else {
    return Kokkos::conj(x);
  }
}

template <class Scalar>
double modulus_of(Scalar x) {
  return std::hypot(Kokkos::complex<double>(x).real(), Kokkos::complex<double>(x).imag());
}

/// V^H, with the largest entry of each row real and positive.
template <class Scalar>
HostMatrix<Scalar> components_from(const HostMatrix<Scalar>& V) {
  const HostMatrix<Scalar> components("rangeholder::cli::components", V.extent(1), V.extent(0));
  for (std::size_t k = 0; k < V.extent(1); ++k) {
    const Scalar* const v = &V(0, k);
    const Scalar largest = *std::max_element(
        v, v + V.extent(0), [](Scalar a, Scalar b) { return modulus_of(a) < modulus_of(b); });
    const Scalar phase = largest / static_cast<detail::Real<Scalar>>(modulus_of(largest));
    for (std::size_t j = 0; j < V.extent(0); ++j) components(k, j) = conjugate_of(v[j]) * phase;
  }
  return components;
}

/// (A - 1 offsets^T) components^H, for the `offsets` that `standardize` left.
template <class Scalar, class Operand, class Components>
HostMatrix<Scalar> scores_of(Context<>& ctx, const Operand& A, Index rows,
                             const std::vector<double>& offsets, const Components& components) {
  using Exec = Kokkos::DefaultExecutionSpace;
  const auto k = static_cast<Index>(components.extent(0));
  const auto n = static_cast<Index>(components.extent(1));
  const auto offset = vector_of<Scalar>(offsets);
  const HostMatrix<Scalar> V("rangeholder::cli::directions", n, k);
  std::vector<detail::Wide<Scalar>> shift(k);
  for (Index j = 0; j < n; ++j) {
    for (Index c = 0; c < k; ++c) {
      V(j, c) = conjugate_of<Scalar>(components(c, j));
      shift[c] += detail::Wide<Scalar>(offset(j) * V(j, c));
    }
  }
  const auto directions = Kokkos::create_mirror_view_and_copy(DeviceMemory(), V);
  const auto product = detail::allocate<Scalar>(ctx.exec(), "rangeholder::cli::scores", rows, k);
  detail::Operands<Scalar>::apply(ctx.backend(), detail::operand(ctx, A), false,
                                  detail::input<Scalar, Exec>(directions),
                                  detail::output<Scalar, Exec>(product));
  ctx.exec().fence();
  const HostMatrix<Scalar> scores = to_host(product);
  for (Index c = 0; c < k; ++c) {
    for (Index i = 0; i < rows; ++i) {
      scores(i, c) -= Scalar(shift[c]);
      if (!std::isfinite(Kokkos::complex<double>(scores(i, c)).real())) {
        refuse("the scores of row ", i + 1, " are too large for ", to_string(element_type<Scalar>));
      }
    }
  }
  return scores;
}

template <class Result>
Variances variances_of(const Result& f) {
  const auto S = to_host(f.s());
  Variances found;
  for (Index k = 0; k < f.rank(); ++k) {
    found.variances.push_back(std::pow(S(k) / std::sqrt(static_cast<double>(f.rows() - 1)), 2));
    found.shares.push_back(f.norm() > 0 ? std::pow(S(k) / f.norm(), 2) : 0);
  }
  return found;
}

template <class Scalar>
Report fit(Context<>& ctx, StoredMatrix matrix, LowRankSettings settings, const Workers& workers,
           std::optional<OutputFolder>& out) {
  using Real = detail::Real<Scalar>;
  const MatrixHeader header = matrix.header;
  if (header.rows < 2) refuse("has ", header.rows, " row(s), and a variance needs at least two");
  // All of the variance takes all of the components, whatever rounding leaves over.
  if (settings.target.kind == Target::Kind::relative && settings.target.tolerance == 0) {
    settings.target = rank(header.cols);
  }
  const Stopwatch stopwatch;
  const Standardization map = find_standardization(matrix, settings.scale, workers);
  const std::vector<double> offsets = standardize(matrix, map, workers);
  const double loss = matrix.loss;
  return with_operand<Scalar>(ctx, std::move(matrix), [&](const auto& A) {
    Variances variances;
    const auto call = [&](const Options& options) {
      auto f = header.sparse ? svd(ctx, centered(ctx, A), settings.target, options)
                             : svd(ctx, A, settings.target, options);
      check_narrowing<Scalar>(f, settings.target, header, loss);
      variances = variances_of(f);
      return f;
    };
    const auto write = [&](const auto& f, OutputFolder& folder) {
      const auto components = components_from<Scalar>(to_host(f.v()));
      write_npy(folder, "components.npy", components);
      write_npy(folder, "mean.npy", vector_of<Scalar>(map.mean));
      write_npy(folder, "explained_variance_ratio.npy", vector_of<Real>(variances.shares));
      write_npy(folder, "scores.npy", scores_of<Scalar>(ctx, A, header.rows, offsets, components));
      if (settings.scale) write_npy(folder, "scale.npy", vector_of<Real>(map.scale));
    };
    Report report = factor_and_write<Scalar>(ctx, settings, stopwatch, out, call, write);
    report.components = std::move(variances);
    return report;
  });
}

/// The arrays that pca wrote.
class PcaModel {
 public:
  explicit PcaModel(const std::filesystem::path& folder)
      : paths_{folder / "components.npy", folder / "mean.npy"} {
    if (!std::filesystem::exists(paths_[0])) {
      refuse(name_of(folder), ": has no components.npy; give the folder that pca wrote with --out");
    }
    if (std::filesystem::exists(folder / "scale.npy")) paths_.push_back(folder / "scale.npy");
    about_file(paths_[0], [&] { header_ = open_matrix(paths_[0])->header(); });
  }

  const std::vector<std::filesystem::path>& paths() const { return paths_; }
  const MatrixHeader& header() const { return header_; }

  StoredMatrix components(ElementType type) const { return load(paths_[0], type); }

  Standardization standardization(ElementType type) const {
    Standardization map{column_values(paths_[1], type_with(is_complex(type), true)), {}};
    if (paths_.size() > 2) map.scale = column_values(paths_[2], ElementType::float64);
    if (std::any_of(map.scale.begin(), map.scale.end(), [](double x) { return x <= 0; })) {
      refuse(name_of(paths_[2]), ": has a scale that is not positive");
    }
    return map;
  }

 private:
  static StoredMatrix load(const std::filesystem::path& path, ElementType type) {
    return about_file(path, [&] {
      const OpenFile file = open_matrix(path);
      if (is_complex(file->header().type) && !is_complex(type)) refuse("should not be complex");
      return made_dense(file->read({type}), {});
    });
  }

  std::vector<double> column_values(const std::filesystem::path& path, ElementType type) const {
    const StoredMatrix values = load(path, type);
    if (values.entries() != header_.cols) {
      refuse(name_of(path), ": has ", values.entries(), " values, but the components have ",
             header_.cols, " columns");
    }
    return {values.data<double>(), values.data<double>() + values.entries() * parts_of(type)};
  }

  std::vector<std::filesystem::path> paths_;
  MatrixHeader header_;
};

template <class Scalar>
Report project(Context<>& ctx, StoredMatrix matrix, const PcaModel& model, const Workers& workers,
               OutputFolder& folder) {
  const MatrixHeader header = matrix.header;
  if (header.cols != model.header().cols) {
    refuse("has ", header.cols, " columns, but the model was fitted to ", model.header().cols);
  }
  const StoredMatrix stored = model.components(element_type<Scalar>);
  const Standardization map = model.standardization(element_type<Scalar>);
  Stopwatch stopwatch;
  const std::vector<double> offsets = standardize(matrix, map, workers);
  const auto scores = with_operand<Scalar>(ctx, std::move(matrix), [&](const auto& A) {
    return scores_of<Scalar>(ctx, A, header.rows, offsets, host_view<Scalar>(stored));
  });
  const double seconds = stopwatch.stop();
  write_npy(folder, "scores.npy", scores);
  return {header.rows, header.cols, element_type<Scalar>, seconds};
}

}  // namespace

ExitStatus run_pca(const LowRankSettings& settings, const FileSettings& files) {
  // Even without --scale, no other scale.npy may lie beside the model: transform would use it.
  const FileJob job{
      settings.file,
      {"components.npy", "mean.npy", "explained_variance_ratio.npy", "scores.npy", "scale.npy"},
      true};
  return run_on_file(job, files, [&](auto scalar, Context<>& ctx, StoredMatrix matrix, auto& out) {
    return fit<decltype(scalar)>(ctx, std::move(matrix), settings, files.read.workers, out);
  });
}

ExitStatus run_transform(const TransformSettings& settings, const FileSettings& files) {
  const PcaModel model(settings.model);
  const FileJob job{settings.file, {"scores.npy"}, true, model.paths(), model.header().type};
  return run_on_file(job, files, [&](auto scalar, Context<>& ctx, StoredMatrix matrix, auto& out) {
    return project<decltype(scalar)>(ctx, std::move(matrix), model, files.read.workers,
                                     out.value());
  });
}

}  // namespace rangeholder::cli
