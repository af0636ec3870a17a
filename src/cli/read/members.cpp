// Chooses the member of an archive that holds the matrix.

#include "cli/read/members.hpp"

#include <algorithm>
#include <array>

#include "cli/read/named_arrays.hpp"
#include "cli/read/npy.hpp"
#include "cli/read/text.hpp"

namespace rangeholder::cli {
namespace {

/// What is listed as the shape of a member that has members or layers of its own.
constexpr const char* holds_more = "(packed)";

struct Member : NamedArray {
  Index index;
  bool is_matrix;  ///< Whether it seems to be, or to hold, an array.
};

std::string base_name(const std::string& name) { return name.substr(name.rfind('/') + 1); }

/// Archivers add such files, as macOS does one for each real file.
bool is_hidden(const std::string& name) {
  return starts_with(base_name(name), ".") || starts_with(name, "__MACOSX/");
}

/// Whether `name` is `stem`, with or without extensions.
bool has_stem(const std::string& name, const std::string& stem) {
  return name == stem || starts_with(name, stem + ".");
}

/// How much a member looks like the matrix of a SuiteSparse archive. NAME.tar.gz has NAME/NAME.mtx,
/// beside right-hand sides and the like. A download can lose its name, but the folder keeps it.
enum class Likeness { none, folder, archive, both };

Likeness likeness_of(const std::string& member, const std::string& archive) {
  const std::string extension = ".mtx";
  if (!ends_with(member, extension)) return Likeness::none;
  std::string stem = base_name(member);
  stem.resize(stem.size() - extension.size());
  const bool as_folder = member == stem + "/" + stem + extension;
  if (has_stem(archive, stem)) return as_folder ? Likeness::both : Likeness::archive;
  return as_folder ? Likeness::folder : Likeness::none;
}

bool has_extension(const std::string& name, std::initializer_list<const char*> extensions) {
  return std::any_of(extensions.begin(), extensions.end(),
                     [&](const char* extension) { return ends_with(lower_case(name), extension); });
}

bool is_prose(const std::string& name) {
  const std::string base = lower_case(base_name(name));
  return starts_with(base, "readme") || starts_with(base, "licen") ||
         has_extension(base, {".md", ".rst", ".html", ".json", ".yaml", ".py", ".names"});
}

/// The current member, with the shape that its first bytes show.
Member describe(const std::shared_ptr<Archive>& archive, const ReadSettings& settings) {
  Member member{{archive->name(), ""}, archive->index(), true};
  try {
    if (is_prose(member.name)) return {{member.name, "(text)"}, member.index, false};
    if (starts_with(archive->peek(npy_magic.size()), npy_magic)) {
      member.shape = shape_text(read_npy_header(*archive).shape);
    } else if (is_safetensors(*archive) || packing_of(*archive) != Packing::none) {
      member.shape = holds_more;
    } else {
      member.shape = open_text(archive, base_name(member.name), settings)->header().shape();
    }
  } catch (const Damaged&) {
    throw;
  } catch (const BadInput&) {
    // A broken matrix still counts, or another would be read in its place without a word.
    member.is_matrix = has_extension(member.name, {".npy", ".npz", ".mtx", ".csv", ".tsv", ".txt",
                                                   ".dat", ".data", ".safetensors"});
    member.shape = "(cannot be read)";
  }
  return member;
}

/// A member of an archive, whose errors name it.
class MemberFile final : public MatrixFile {
 public:
  template <class Open>
  MemberFile(std::string name, const Open& open) : name_(std::move(name)), file_(named(open)) {}

  MatrixHeader header() const override { return file_->header(); }
  std::string key() const override {
    return file_->key().empty() ? name_ : name_ + "/" + file_->key();
  }
  StoredMatrix read(const Precision& precision) override {
    return named([&] { return file_->read(precision); });
  }

 private:
  template <class Step>
  auto named(const Step& step) const -> decltype(step()) {
    try {
      return step();
    } catch (const Damaged&) {
      throw;
    } catch (const BadInput& error) {
      refuse(quoted_name(name_), ": ", error.what());
    }
  }

  std::string name_;
  OpenFile file_;
};

template <class Test>
std::vector<Member> those(const std::vector<Member>& members, const Test& test) {
  std::vector<Member> found;
  std::copy_if(members.begin(), members.end(), std::back_inserter(found), test);
  return found;
}

/// The members that the key names, in the closest way that it names any. What is left of the key is
/// for the arrays inside the member.
std::vector<Member> named_by(std::optional<std::string>& key, const std::vector<Member>& members) {
  const std::string wanted = key.value_or("");
  const std::array<std::function<bool(const Member&)>, 3> ways = {
      [&](const Member& m) { return m.name == wanted + ".npy" || m.name == wanted; },
      [&](const Member& m) { return base_name(m.name) == wanted; },
      [&](const Member& m) {
        const std::string stem = m.name.substr(0, m.name.rfind('.'));
        return m.is_matrix && (stem == wanted || base_name(stem) == wanted);
      }};
  for (const auto& way : ways) {
    if (auto found = those(members, way); !found.empty()) {
      key.reset();
      return found;
    }
  }
  auto found = those(members, [&](const Member& m) { return starts_with(wanted, m.name + "/"); });
  if (!found.empty()) key = wanted.substr(found[0].name.size() + 1);
  return found;
}

Member choose(const std::vector<Member>& members, const std::string& archive,
              std::optional<std::string>& key) {
  if (members.empty()) refuse("is an archive with no files in it");
  auto matrices = those(members, [](const Member& m) { return m.is_matrix; });
  if (matrices.empty()) matrices = members;  // Reading one will show what is wrong with it.
  for (const Likeness likeness : {Likeness::archive, Likeness::folder}) {
    const auto alike =
        those(members, [&](const Member& m) { return likeness_of(m.name, archive) == likeness; });
    if (!key && alike.size() == 1) return alike[0];
  }
  const std::string wanted = quoted_name(key.value_or(""));
  const bool has_key = key.has_value();
  const std::vector<Member> found = has_key ? named_by(key, members) : matrices;
  if (found.size() == 1) return found[0];
  if (found.empty() && matrices.size() == 1 && matrices[0].shape == holds_more) return matrices[0];
  if (found.empty()) refuse_and_list("has no array " + wanted, {matrices.begin(), matrices.end()});
  refuse_and_list(joined("holds ", found.size(), " arrays", has_key ? " called " + wanted : ""),
                  {found.begin(), found.end()});
}

}  // namespace

OpenFile open_member(SharedBytes bytes, Packing packing, const std::string& name,
                     const ReadSettings& settings, int depth) {
  // The members are listed first, and zip's list is at its end.
  if (bytes->access() < (packing == Packing::zip ? Access::random : Access::restart)) {
    bytes = held_in_memory(*bytes, settings.limits);
  }
  const auto archive = std::make_shared<Archive>(bytes, packing, settings.limits);
  ReadSettings inner = settings;
  const auto open_current = [&](bool has_others) {
    const std::string member = archive->name();
    if (has_others && !settings.key) settings.note("read its member " + quoted_name(member));
    inner.note = [member, note = settings.note](const std::string& text) {
      note(quoted_name(member) + ": " + text);
    };
    return std::make_unique<MemberFile>(
        member, [&] { return open_matrix(archive, base_name(member), inner, depth); });
  };

  std::vector<Member> members;
  MemberIndices indices;
  while (archive->next_member()) {
    const std::string& member = archive->name();
    if (member == "[Content_Types].xml" || member == "META-INF/manifest.xml") {
      refuse("is a spreadsheet or another office document; save the sheet as CSV");
    }
    if (base_name(member) == "data.pkl") {
      refuse("is a PyTorch pickle; save the tensors as safetensors");
    }
    if (is_hidden(member)) continue;
    // Stopping here saves unpacking the usual SuiteSparse archive twice.
    if (!settings.key && likeness_of(member, name) == Likeness::both) return open_current(true);
    indices[member] = archive->index();
    members.push_back(describe(archive, settings));
  }
  if (is_sparse_npz(indices)) return open_sparse_npz(archive, std::move(indices), settings);
  archive->go_to(choose(members, name, inner.key).index);
  return open_current(members.size() > 1);
}

}  // namespace rangeholder::cli
