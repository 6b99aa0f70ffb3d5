package rdb

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/sheafdb/sheaf/internal/container/value"
)

const headerBytes = 9

// A Record is a key, a function library, or a module's own data, which has no key
// and whose Read returns an Unsupported. It is valid until the next one is read.
type Record struct {
	// Library is the source of a function library. If it is set, nothing else is.
	Library []byte

	DB  int
	Key []byte
	// ExpireAtMS is a Unix time, or 0 if the key does not expire.
	ExpireAtMS int64
	Value
}

// A Reader reads an RDB file from start to end, in constant memory apart from its
// longest string.
type Reader struct {
	version int
	record  Record
	key     []byte
	// streamDB is for StreamDB.
	streamDB int
}

// NewReader reads the file's header.
func NewReader(in io.Reader) (*Reader, error) { return newReader(streamSource(in)) }

func newReader(s *source) (*Reader, error) {
	if !hasSignature(s) {
		s.fail(errors.New("this is not an RDB file: it begins with neither REDIS nor VALKEY"))
	}
	header := s.take(headerBytes)
	if s.err != nil {
		return nil, s.err
	}
	digits, valkey := bytes.CutPrefix(header, []byte("VALKEY"))
	version, err := strconv.Atoi(string(bytes.TrimPrefix(digits, []byte("REDIS"))))
	if err != nil || !readable(version) || valkey != (version == ValkeyVersion) {
		return nil, fmt.Errorf("the header is %q, and Sheaf reads up to REDIS%04d and VALKEY%03d", header, NewestVersion, ValkeyVersion)
	}
	return &Reader{version: version, record: Record{Value: Value{source: s, valkey: valkey}}, key: []byte{}}, nil
}

func hasSignature(s *source) bool {
	s.has(headerBytes)
	start := s.window[s.next:]
	return bytes.HasPrefix(start, []byte("REDIS")) || bytes.HasPrefix(start, []byte("VALKEY"))
}

func readable(version int) bool {
	return version >= 1 && version <= NewestVersion || version == ValkeyVersion
}

// StreamDB returns the database that the commands after a replica's snapshot start in.
func (r *Reader) StreamDB() int { return r.streamDB }

// Offset returns how many bytes of the file have been read.
func (r *Reader) Offset() int64 { return r.record.offset() }

// Next returns the next record, skipping the last one's value if it was not read.
// It returns io.EOF once the checksum is found right, and only then can the
// records be trusted.
func (r *Reader) Next() (*Record, error) {
	rec := &r.record
	_ = rec.Read(func(*Batch) error { return nil }) // what matters of its error sticks
	rec.Library, rec.Key, rec.ExpireAtMS, rec.Kind, rec.unsupported = nil, nil, 0, value.None, nil
	for rec.err == nil {
		switch op := rec.byte(); op {
		case opEnd:
			return nil, r.end()
		case opLibrary:
			rec.Library = append([]byte{}, rec.string()...)
			return r.result()
		case opModuleData:
			rec.refuse("the data of the module type " + rec.moduleValue())
			return r.result()
		default:
			if !r.preface(op) {
				rec.begin(op)
				r.key = append(r.key[:0], rec.string()...)
				rec.Key = r.key
				return r.result()
			}
		}
	}
	return r.result()
}

func (r *Reader) result() (*Record, error) {
	if r.record.err != nil {
		return nil, r.record.err
	}
	return &r.record, nil
}

// preface reads a record that only describes later ones, if op begins one.
func (r *Reader) preface(op byte) bool {
	rec := &r.record
	switch op {
	case opSelect:
		rec.DB = int(min(rec.length(), math.MaxInt32))
	case opExpireMS:
		rec.ExpireAtMS = max(1, int64(rec.little(8)))
	case opExpireSeconds:
		rec.ExpireAtMS = max(1, 1000*littleSigned(rec.source, 4))
	case opAux:
		isStreamDB := string(rec.string()) == "repl-stream-db"
		if db, err := strconv.ParseUint(string(rec.string()), 10, 31); isStreamDB && err == nil {
			r.streamDB = int(db)
		}
	case opSlotInfo:
		rec.length()
		fallthrough
	case opResize:
		rec.length()
		fallthrough
	case opIdle:
		rec.length()
	case opFrequency:
		rec.byte()
	case opKeyMetadata:
		if rec.valkey {
			rec.fail(errors.New("the file was saved while a cluster slot was moving in; save it again once the move has ended"))
		}
		rec.skipKeyMetadata()
	default:
		return false
	}
	return true
}

func (r *Reader) end() error {
	const firstWithChecksum = 5
	s := r.record.source
	if r.version >= firstWithChecksum {
		if computed, stored := s.checksum(), s.little(8); stored != 0 && stored != computed {
			s.fail(errors.New("the checksum is wrong"))
		}
	}
	if s.err != nil {
		return s.err
	}
	return io.EOF
}
