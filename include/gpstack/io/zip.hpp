// Zip files whose members are stored without compression (PKWARE's APPNOTE, section 4.3).
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gpstack/core/errors.hpp"
#include "gpstack/io/bytes.hpp"

// A file is: a header and the bytes of each member; a directory with an entry for each; the end records, which say
// where the directory is. A size or offset too large for its field is all ones there, and given by a "zip64" record.
namespace gpstack::detail::zip {

inline constexpr std::string_view header_mark = "PK\3\4";
inline constexpr std::string_view entry_mark = "PK\1\2";
inline constexpr std::string_view end_mark = "PK\5\6";
inline constexpr std::string_view end64_mark = "PK\6\6";
inline constexpr std::string_view locator_mark = "PK\6\7";
inline constexpr std::uint64_t see_zip64 = 0xFFFFFFFF;
inline constexpr std::uint64_t zip64_extra_id = 1;

struct Member {
  std::string name{};
  std::string_view bytes{};
};

/// Numbers, each with its width in bytes.
inline std::string fields(std::initializer_list<std::pair<std::uint64_t, std::size_t>> numbers) {
  std::string out;
  for (const auto& [value, width] : numbers) append_bytes(out, value, width);
  return out;
}

/// Passes the file to `sink`, a piece at a time. It is always zip64, so that large files take no rarely trodden path,
/// and always dated 1980-01-01, so that equal members give equal bytes.
template <class Sink>
void write(const std::vector<Member>& members, const Sink& sink) {
  const std::string version = fields({{45, 2}});
  std::string directory;
  std::uint64_t offset = 0;
  for (const auto& [name, bytes] : members) {
    if (name.size() > 0xFFFF) fail<FileError>("the name ", excerpt(name), " is too long for a zip file");
    // Flags (the name is UTF-8), method, time, date, checksum, stored size, size, length of the name.
    const std::string common = version + fields({{0x800, 2}, {0, 2}, {0, 2}, {0x21, 2}, {checksum(bytes), 4}}) +
                               fields({{see_zip64, 4}, {see_zip64, 4}, {name.size(), 2}});
    const std::string sizes = fields({{bytes.size(), 8}, {bytes.size(), 8}});
    const std::string header =
        text(header_mark, common, fields({{20, 2}}), name, fields({{zip64_extra_id, 2}, {16, 2}}), sizes);
    // Lengths of the extra field and the comment, disk, two kinds of attributes, offset.
    directory += text(entry_mark, version, common, fields({{28, 2}, {0, 2}, {0, 2}, {0, 2}, {0, 4}, {see_zip64, 4}}),
                      name, fields({{zip64_extra_id, 2}, {24, 2}}), sizes, fields({{offset, 8}}));
    sink(header);
    sink(bytes);
    offset += header.size() + bytes.size();
  }
  if (members.empty()) return sink(text(end_mark, std::string(18, '\0')));  // the only empty form that NumPy knows
  sink(directory);
  // Each of the two end records: two disk numbers, the count on this disk and in all, the directory's size and offset.
  sink(text(end64_mark, fields({{44, 8}}), version, version,
            fields({{0, 4}, {0, 4}, {members.size(), 8}, {members.size(), 8}, {directory.size(), 8}, {offset, 8}})));
  sink(text(locator_mark, fields({{0, 4}, {offset + directory.size(), 8}, {1, 4}})));
  sink(text(end_mark, fields({{0, 2}, {0, 2}, {0xFFFF, 2}, {0xFFFF, 2}, {see_zip64, 4}, {see_zip64, 4}, {0, 2}})));
}

/// Refuses a file by its first four bytes, or by as many as it has.
inline void check_start(std::string_view file) {
  const std::string_view start = file.substr(0, 4);
  if (start.empty()) fail<FileError>("the file is empty, or truncated to nothing; save it again");
  if (!header_mark.starts_with(start) && start != end_mark) {
    fail<FileError>("the file is not a zip file, as every .npz is; write it with gpstack::save or numpy.savez");
  }
}

struct Directory {
  std::uint64_t count{};
  std::uint64_t size{};
  std::uint64_t offset{};
};

inline Directory find_directory(std::string_view file) {
  constexpr std::size_t end_size = 22;
  constexpr std::size_t locator_size = 20;
  // The end record finishes with a comment, of the length that it states.
  std::size_t end = file.size();
  for (std::size_t comment = 0; end == file.size(); ++comment) {
    if (comment > 0xFFFF || end_size + comment > file.size()) {
      fail<FileError>("the file is truncated, or its end is corrupt: its ", file.size(),
                      " bytes do not finish with a zip directory; save it again, or use another copy");
    }
    const std::string_view tail = file.substr(file.size() - end_size - comment);
    if (tail.starts_with(end_mark) && load_bytes(tail.substr(end_size - 2, 2)) == comment) end -= tail.size();
  }

  ByteReader record(file.substr(end), "the end record");
  record.take(10);
  Directory directory{.count = record.number(2), .size = record.number(4), .offset = record.number(4)};
  if (end >= locator_size && file.substr(end - locator_size).starts_with(locator_mark)) {
    const std::uint64_t end64 = load_bytes(file.substr(end - locator_size + 8, 8));
    record = ByteReader(file.substr(0, end - locator_size), "the zip64 end record");
    end = record.take(end64).size();
    record.expect(end64_mark);
    record.take(28);
    directory = {.count = record.number(8), .size = record.number(8), .offset = record.number(8)};
  }
  if (directory.offset > end || directory.size != end - directory.offset) {
    fail_corrupt("its directory claims ", directory.size, " bytes from byte ", directory.offset, ", but ends at ", end);
  }
  return directory;
}

/// What a member's header and its entry in the directory both say, and the offset, which only the entry gives.
struct Entry {
  std::uint64_t flags{};
  std::uint64_t method{};
  std::uint64_t crc{};
  std::uint64_t stored_size{};
  std::uint64_t size{};
  std::uint64_t offset{};
  std::string_view name{};
};

inline Entry read_entry(ByteReader& reader, std::string_view mark) {
  const bool in_directory = mark == entry_mark;
  reader.expect(mark);
  reader.take(in_directory ? 4 : 2);  // versions
  Entry entry{.flags = reader.number(2), .method = reader.number(2)};
  reader.take(4);  // time and date
  entry.crc = reader.number(4);
  entry.stored_size = reader.number(4);
  entry.size = reader.number(4);
  const std::uint64_t name_size = reader.number(2);
  const std::uint64_t extra_size = reader.number(2);
  const std::uint64_t comment_size = in_directory ? reader.number(2) : 0;
  if (in_directory) {
    reader.take(8);  // disk and attributes
    entry.offset = reader.number(4);
  }
  entry.name = reader.take(name_size);
  for (ByteReader extra(reader.take(extra_size), "an extra field"); extra.rest().size() >= 4;) {
    const std::uint64_t id = extra.number(2);
    ByteReader values(extra.take(extra.number(2)), "a zip64 field");
    for (std::uint64_t* value : {&entry.size, &entry.stored_size, &entry.offset}) {
      if (id == zip64_extra_id && *value == see_zip64) *value = values.number(8);
    }
  }
  reader.take(comment_size);
  return entry;
}

/// The bytes of the member that `entry` describes, whose header is next in `reader`.
inline std::string_view read_member(ByteReader& reader, const Entry& entry) {
  const std::string name = excerpt(entry.name);
  if (entry.method != 0) {
    fail<FileError>(name, " is compressed; write the file with numpy.savez, not numpy.savez_compressed");
  }
  if ((entry.flags & 1) != 0) fail<FileError>(name, " is encrypted; write the file without a password");
  const Entry header = read_entry(reader, header_mark);
  if (header.name != entry.name) fail_corrupt(name, " has the header of ", excerpt(header.name));
  const bool sizes_follow = (header.flags & 8) != 0;  // as when the writer could not seek
  if (entry.stored_size != entry.size ||
      (!sizes_follow && (header.size != entry.size || header.stored_size != entry.size))) {
    fail_corrupt(name, " has inconsistent sizes");
  }
  const std::string_view bytes = reader.take(entry.size);
  if (checksum(bytes) != entry.crc) fail_corrupt(name, " does not match its CRC checksum");
  return bytes;
}

/// The members, as views of `file`. They do not overlap, so together they are smaller than the file.
inline std::vector<Member> read(std::string_view file) {
  check_start(file);
  const Directory directory = find_directory(file);
  ByteReader whole(file, "the directory");
  const std::string_view body = whole.take(directory.offset);

  std::vector<Entry> entries;
  for (ByteReader reader(whole.take(directory.size), "the directory"); !reader.rest().empty();) {
    entries.push_back(read_entry(reader, entry_mark));
  }
  if (entries.size() != directory.count) {
    fail_corrupt("its directory claims ", directory.count, " members, but has ", entries.size());
  }
  std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) { return a.offset < b.offset; });

  std::vector<Member> members;
  members.reserve(entries.size());
  ByteReader reader(body, "a member");
  for (const Entry& entry : entries) {
    const std::size_t position = body.size() - reader.rest().size();
    if (entry.offset < position) fail_corrupt(excerpt(entry.name), " overlaps ", excerpt(members.back().name));
    reader.take(entry.offset - position);
    members.push_back({.name = std::string(entry.name), .bytes = read_member(reader, entry)});
  }
  return members;
}

}  // namespace gpstack::detail::zip
