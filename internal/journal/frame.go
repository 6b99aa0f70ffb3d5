package journal

import (
	"crypto/rand"
	"encoding/binary"
	"hash/crc32"
)

// Segments and snapshots are both a header and then frames. Numbers are
// little-endian and checksums are CRC-32C.
//
//	header   0  magic    8 bytes
//	         8  version  u32
//	        12  number   u64, as in the file's name
//	        20  salt     8 random bytes
//	        28  checksum u32 of bytes 0 to 27
//	        32  claim    u64, the only field that is ever rewritten
//	        40  checksum u32 of the claim
//
//	frame    0  kind     u8
//	         1  length   u56, of the payload
//	         8  claim    u64
//	        16  checksum u32 of the payload
//	        20  checksum u32 of bytes 0 to 19, then (salt XOR the frame's offset) as u64
//	        24  payload
//
// A frame's head checks itself, so a damaged length is never believed. The salt
// and the offset tie it to its place: a value that holds the bytes of a frame is
// not mistaken for one when the file is searched past a hole.
const (
	// FormatVersion is the version that this package writes, and the newest it reads.
	FormatVersion = 2

	segmentMagic  = "SHEAFLOG"
	snapshotMagic = "SHEAFSNP"

	claimOffset    = 32
	headerBytes    = 44
	frameHeadBytes = 24
)

// The kinds of frame.
const (
	frameRecords = 'R' // segment: records, each after its length as a varint; perhaps none
	frameNext    = 'N' // segment: the number of the segment that goes on from here, as u64
	frameEntries = 'E' // snapshot: content that starts with the start of an entry
	frameMore    = 'M' // snapshot: content that goes on from the frame before
	frameEnd     = 'Z' // snapshot: the end
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	le         = binary.LittleEndian
)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// newHeader returns the header of a new file, which claims nothing, and a framer for it.
func newHeader(magic string, number uint64) ([]byte, framer) {
	header := le.AppendUint64(le.AppendUint32([]byte(magic), FormatVersion), number)
	var salt [8]byte
	rand.Read(salt[:])
	header = append(header, salt[:]...)
	header = le.AppendUint32(header, checksum(header))
	return appendClaim(header, 0), framer{salt: le.Uint64(salt[:])}
}

func appendClaim(to []byte, claim int64) []byte {
	to = le.AppendUint64(to, uint64(claim))
	return le.AppendUint32(to, checksum(to[len(to)-8:]))
}

// A framer makes and checks the frame heads of one file.
type framer struct {
	salt    uint64
	scratch [28]byte
}

func (f *framer) headChecksum(head []byte, offset int64) uint32 {
	copy(f.scratch[:], head[:20])
	le.PutUint64(f.scratch[20:], f.salt^uint64(offset))
	return checksum(f.scratch[:])
}

// seal fills in the head of a frame, which is room for the head and then the payload.
func (f *framer) seal(frame []byte, kind byte, offset, claim int64) {
	payload := frame[frameHeadBytes:]
	le.PutUint64(frame, uint64(kind)|uint64(len(payload))<<8)
	le.PutUint64(frame[8:], uint64(claim))
	le.PutUint32(frame[16:], checksum(payload))
	le.PutUint32(frame[20:], f.headChecksum(frame, offset))
}

type frameHead struct {
	kind          byte
	length, claim int64
	checksum      uint32
}

// parse reads a frame's head, and reports whether it is one that belongs at offset.
func (f *framer) parse(head []byte, offset int64) (frameHead, bool) {
	claim := le.Uint64(head[8:])
	if head[0] == 0 || claim > uint64(offset) || le.Uint32(head[20:]) != f.headChecksum(head, offset) {
		return frameHead{}, false
	}
	return frameHead{head[0], int64(le.Uint64(head) >> 8), int64(claim), le.Uint32(head[16:])}, true
}
