// SPDX-License-Identifier: GPL-2.0
#include "ethernet/capture_file.hpp"

#include <byteswap.h>
#include <pcap/pcap.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <stdexcept>

#include "device/unique_fd.hpp"

namespace mlx5_model {
namespace {

constexpr u32 kMicrosecondMagic = 0xa1b2c3d4;
constexpr u32 kNanosecondMagic = 0xa1b23c4d;
constexpr u32 kGzipMagic = 0x1f8b;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

// Programs that write pcap files by hand often get two fields wrong. libpcap would refuse an odd
// version, and would silently cut each packet to a snapshot length that is too small.
void mend_header(pcap_file_header& header) {
  const auto is_pcap = [](u32 magic) {
    return magic == kMicrosecondMagic || magic == kNanosecondMagic;
  };
  const bool swapped = is_pcap(bswap_32(header.magic));
  if (!swapped && !is_pcap(header.magic)) return;
  header.version_major = swapped ? bswap_16(PCAP_VERSION_MAJOR) : PCAP_VERSION_MAJOR;
  header.version_minor = swapped ? bswap_16(PCAP_VERSION_MINOR) : PCAP_VERSION_MINOR;
  header.snaplen = 0;  // the most that libpcap allows
}

u64 usable_memory() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  ::getrlimit(RLIMIT_AS, &limit);
  return std::min<u64>(limit.rlim_cur, ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
}

}  // namespace

void CaptureFile::Close::operator()(pcap* reader) const { ::pcap_close(reader); }

CaptureFile::CaptureFile(const std::string& path) : path_(path), room_(usable_memory()) {
  std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "rbe"));
  struct stat status{};
  if (!file || ::fstat(::fileno(file.get()), &status) != 0) throw_errno(path);
  require_room(status.st_size);

  pcap_file_header header{};
  const Bytes start = writable_bytes_of(header);
  std::size_t size = std::fread(start.data(), 1, start.size(), file.get());
  if (std::ferror(file.get()) != 0) throw_errno(path);
  if (get(start, bytes_at(0, 2)) == kGzipMagic) fail("it is compressed; unpack it with gunzip");
  mend_header(header);
  // A pipe cannot seek, and glibc takes back any number of bytes.
  while (size > 0) std::ungetc(start[--size], file.get());

  std::array<char, PCAP_ERRBUF_SIZE> cause{};
  std::FILE* const stream = file.release();
  reader_.reset(
      ::pcap_fopen_offline_with_tstamp_precision(stream, PCAP_TSTAMP_PRECISION_NANO, cause.data()));
  if (reader_) return;
  file.reset(stream);  // libpcap keeps it only when it succeeds
  fail(std::string("not a pcap file or a pcapng file (unpack it if it is compressed): ") +
       cause.data());
}

int CaptureFile::link_type() const { return ::pcap_datalink(reader_.get()); }

std::optional<CaptureFile::Record> CaptureFile::next() {
  pcap_pkthdr* header = nullptr;
  const u8* bytes = nullptr;
  const int status = ::pcap_next_ex(reader_.get(), &header, &bytes);
  if (status == PCAP_ERROR_BREAK) return std::nullopt;
  ++records_;
  if (status == PCAP_ERROR) {
    ended_early_ = std::feof(::pcap_file(reader_.get())) != 0;
    if (ended_early_) return std::nullopt;
    const std::string cause = ::pcap_geterr(reader_.get());
    if (cause.starts_with("an interface has a snapshot length")) {
      fail(cause + "; convert it: editcap -F pcap FILE NEW");
    }
    if (cause.starts_with("an interface has a type")) {
      fail(cause +
           "; keep its Ethernet packets: tshark -r FILE -Y 'frame.encap_type == 1' -w - | " +
           "editcap -F pcap -T ether - NEW");
    }
    fail("packet " + std::to_string(records_) + ": " + cause);
  }
  require_room(bytes_ += header->caplen);
  // pcap's seconds are unsigned, but some versions of libpcap turn negative in 2038.
  const std::chrono::seconds seconds(static_cast<u32>(header->ts.tv_sec));
  return Record{seconds + std::chrono::nanoseconds(header->ts.tv_usec),
                {bytes, header->caplen},
                header->caplen < header->len};
}

void CaptureFile::require_room(u64 size) const {
  if (size <= room_) return;
  fail("a capture must fit in memory, which is " + std::to_string(room_ >> 20) +
       " MiB; split it: editcap -c PACKETS FILE NEW");
}

void CaptureFile::fail(const std::string& cause) const {
  throw std::runtime_error(path_ + ": " + cause);
}

}  // namespace mlx5_model
