// Package rdb reads and writes the formats in which Redis and Valkey keep data:
// RDB files, DUMP payloads and append-only files. It knows nothing of keys or
// containers: a value goes in and out as batches of byte strings.
//
// All input is untrusted. A declared length allocates nothing until its bytes
// arrive, and what a value expands to is bounded by the bytes that hold it. The
// package checks the form of a value; what only a container can see, such as a
// member that occurs twice, is the caller's to check.
//
// A file is laid out as
//
//	"REDIS" and 4 digits, or "VALKEY" and 3    the version
//	records, each led by an opcode or a type   a type is followed by a key and a value
//	0xFF
//	CRC-64 of all before it, little-endian     from version 5; 0 if turned off
//
// and a payload as
//
//	type, value, version (2 bytes), CRC-64 (8 bytes)
package rdb

import "hash/crc64"

// The versions that can be written. After 11 the two servers number their versions
// and types apart, and neither loads the other's.
const (
	// OldVersion is that of Redis 7.0. It has no place for the time at which a
	// stream's consumer was last active.
	OldVersion = 10
	// Version is the newest that both Redis (from 7.2) and Valkey load.
	Version = 11
	// FieldExpiryVersion is that of Redis 7.4, which adds hash fields that expire.
	FieldExpiryVersion = 12
	// NewestVersion is that of Redis 8.8, which adds a stream's producers and released
	// entries. It is also the newest of Redis's that can be read.
	NewestVersion = 14
	// ValkeyVersion is that of Valkey 9, which adds to 11 hash fields that expire.
	ValkeyVersion = 80
)

// Writable reports whether a version can be written.
func Writable(version int) bool {
	return version >= OldVersion && version <= FieldExpiryVersion || version == NewestVersion || version == ValkeyVersion
}

// The types of value.
const (
	typeString          = 0
	typeList            = 1
	typeSet             = 2
	typeZSetText        = 3
	typeHash            = 4
	typeZSet            = 5
	typeModule          = 7
	typeHashZipmap      = 9
	typeListZiplist     = 10
	typeSetIntset       = 11
	typeZSetZiplist     = 12
	typeHashZiplist     = 13
	typeListZiplists    = 14
	typeStream          = 15
	typeHashListpack    = 16
	typeZSetListpack    = 17
	typeListListpacks   = 18
	typeStreamCounted   = 19 // adds the counters behind a group's lag
	typeSetListpack     = 20
	typeStreamActive    = 21 // adds a consumer's active time
	typeHashTimedEarly  = 22 // Redis 7.4's release candidates, and with another layout Valkey 9
	typeHashPackedEarly = 23
	typeHashTimed       = 24
	typeHashPackedTimed = 25
	typeStreamProducers = 26 // adds the records of idempotent producers
	typeStreamReleased  = 27 // adds pending entries that have no consumer
	typeArray           = 28

	// typeNative occurs only in Sheaf's own payloads, far from any type that
	// Redis or Valkey has taken, so that they refuse it.
	typeNative = 200
)

// The opcodes of records that are not keys.
const (
	opKeyMetadata   = 243 // in Valkey's files, a slot on its way into a cluster node
	opSlotInfo      = 244
	opLibrary       = 245
	opModuleData    = 247
	opIdle          = 248
	opFrequency     = 249
	opAux           = 250
	opResize        = 251
	opExpireMS      = 252
	opExpireSeconds = 253
	opSelect        = 254
	opEnd           = 255
)

// An Unsupported error names something sound that Sheaf cannot hold. It has
// been read past, so the caller may go on.
type Unsupported struct {
	What string
	// Partial says that the value was delivered whole, apart from What.
	Partial bool
}

func (u *Unsupported) Error() string { return "Sheaf cannot hold " + u.What }

var jonesTable = crc64.MakeTable(0x95AC9329AC4BC9B5)

// checksum extends Redis's CRC-64, which lacks the two inversions of Go's.
func checksum(crc uint64, data []byte) uint64 { return ^crc64.Update(^crc, jonesTable, data) }
