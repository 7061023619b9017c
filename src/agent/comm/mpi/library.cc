#include "agent/comm/mpi/library.h"

#include <dlfcn.h>

#include <cstdlib>
#include <numeric>

namespace sonde::agent::comm {
namespace {

template <typename Function>
bool load(void* scope, const char* name, Function& function) {
  function = reinterpret_cast<Function>(find_symbol(scope, name));
  return function != nullptr;
}

// MPICH's handles say what they are: bits 26 to 29 the class, and the top two that it is not null.
bool is_mpich_handle(Word handle, uint32_t kind) {
  return ((handle >> 26) & 15) == kind && (handle >> 30) != 0;
}

}  // namespace

// Translation layers forward the library's version string, so only its own symbols tell.
bool Library::identify(void* scope) {
  const void* object = object_of(find_symbol(scope, "PMPI_Barrier"));
  const auto defines = [&](const char* name) {
    return object != nullptr && object_of(find_symbol(scope, name)) == object;
  };
  // The program may have its own copy of a variable, which is then the one in use.
  const auto variable = [&](const char* name) {
    void* address = find_symbol(RTLD_DEFAULT, name);
    return reinterpret_cast<Word>(address != nullptr ? address : find_symbol(scope, name));
  };
  is_mpich_ = defines("MPIR_Dup_fn");
  if (!is_mpich_ && !defines("ompi_mpi_comm_world")) return false;
  world_ = is_mpich_ ? 0x44000000 : variable("ompi_mpi_comm_world");
  null_communicator_ = is_mpich_ ? 0 : variable("ompi_mpi_comm_null");
  null_datatype_ = is_mpich_ ? 0 : variable("ompi_mpi_datatype_null");
  return load(scope, "PMPI_Comm_rank", comm_rank_) && load(scope, "PMPI_Comm_size", comm_size_) &&
         load(scope, "PMPI_Comm_group", comm_group_) &&
         load(scope, "PMPI_Comm_remote_group", remote_group_) &&
         load(scope, "PMPI_Comm_test_inter", test_inter_) &&
         load(scope, "PMPI_Group_size", group_size_) && load(scope, "PMPI_Type_size", type_size_) &&
         load(scope, "PMPI_Group_translate_ranks", translate_) &&
         load(scope, "PMPI_Group_free", group_free_) &&
         load(scope, "PMPI_Initialized", initialized_) &&
         load(scope, "PMPI_Finalized", finalized_) &&
         load(scope, "PMPI_Query_thread", query_thread_);
}

bool Library::is_running() const {
  int has_begun = 0;
  int has_ended = 0;
  initialized_(&has_begun);
  finalized_(&has_ended);
  return has_begun != 0 && has_ended == 0;
}

bool Library::has_threads() const {
  constexpr int kThreadMultiple = 3;
  int level = 0;
  query_thread_(&level);
  return level >= kThreadMultiple;
}

bool Library::is_communicator(Word communicator) const {
  return is_mpich_ ? is_mpich_handle(communicator, 1)
                   : communicator != 0 && communicator != null_communicator_;
}

uint64_t Library::size_of(Word datatype) const {
  datatype = handle(datatype);
  if (is_mpich_ ? !is_mpich_handle(datatype, 3) : datatype == 0 || datatype == null_datatype_)
    return 0;
  const int32_t size = ask(type_size_, datatype);
  return size > 0 ? size : 0;
}

Status Library::status_at(Word array, size_t index) const {
  const auto* fields = reinterpret_cast<const uint32_t*>(array) + index * (is_mpich_ ? 5 : 6);
  const auto number = [&](size_t at) { return static_cast<int32_t>(fields[at]); };
  if (is_mpich_) return {number(2), number(3), fields[0] + (uint64_t{fields[1] >> 1} << 32)};
  return {number(0), number(1), fields[4] + (uint64_t{fields[5]} << 32)};
}

Library::Members Library::members_of(Word communicator) const {
  Members members{.own = ask(comm_rank_, communicator),
                  .is_inter = ask(test_inter_, communicator) != 0};
  Word group = 0;
  Word everyone = 0;
  (members.is_inter ? remote_group_ : comm_group_)(communicator, &group);
  comm_group_(world_, &everyone);
  members.count = ask(group_size_, group);
  auto* own = static_cast<int32_t*>(std::calloc(members.count, sizeof(int32_t)));
  if (own != nullptr) std::iota(own, own + members.count, 0);
  if (own != nullptr)
    members.ranks = static_cast<int32_t*>(std::calloc(members.count, sizeof(int32_t)));
  if (members.ranks != nullptr) translate_(group, members.count, own, everyone, members.ranks);
  std::free(own);
  group_free_(&group);
  group_free_(&everyone);
  return members;
}

int32_t Library::ask(Query query, Word handle) {
  int32_t value = 0;
  query(handle, &value);
  return value;
}

}  // namespace sonde::agent::comm
