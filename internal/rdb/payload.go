package rdb

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/sheafdb/sheaf/internal/container/value"
)

const footerBytes = 2 + 8

// ErrFooter says that a payload's version or checksum is wrong.
var ErrFooter = errors.New("the payload's version or checksum is wrong")

// A Payload is what DUMP returned.
type Payload struct {
	Value
	// Native is set if the payload came from NativePayload. Read delivers nothing then.
	Native []byte
}

// OpenPayload checks the footer of data, which the Payload goes on using.
func OpenPayload(data []byte) (*Payload, error) {
	s, version, err := openFooter(data)
	if err != nil {
		return nil, err
	}
	p := &Payload{Value: Value{source: s, valkey: version == ValkeyVersion}}
	rdbType := p.byte()
	if rdbType == opKeyMetadata && !p.valkey {
		p.skipKeyMetadata()
		rdbType = p.byte()
	}
	if rdbType == typeNative {
		if p.Kind = value.Kind(p.byte()); p.Kind == value.None || p.Kind > value.Stream {
			p.failf("the kind %d is unknown", p.Kind)
		}
		p.Native = s.window[s.next:]
	} else {
		p.begin(rdbType)
	}
	if p.err != nil {
		return nil, p.err
	}
	return p, nil
}

func openFooter(data []byte) (body *source, version int, err error) {
	if len(data) < footerBytes {
		return nil, 0, ErrFooter
	}
	end := len(data) - footerBytes
	version = int(binary.LittleEndian.Uint16(data[end:]))
	if !readable(version) || binary.LittleEndian.Uint64(data[end+2:]) != checksum(0, data[:end+2]) {
		return nil, 0, ErrFooter
	}
	return sliceSource(data[:end]), version, nil
}

// NewPayload returns the payload of the one value that write writes.
func NewPayload(write func(*Writer)) []byte { return NewPayloadOf(Version, write) }

// NewPayloadOf is NewPayload for any Writable version.
func NewPayloadOf(version int, write func(*Writer)) []byte {
	w := Writer{version: version}
	write(&w)
	w.buf = binary.LittleEndian.AppendUint16(w.buf, uint16(version))
	return binary.LittleEndian.AppendUint64(w.buf, checksum(0, w.buf))
}

// NativePayload returns a payload for a value that Redis's types cannot carry:
// typeNative, the kind (1 byte), and the container's own encoding.
func NativePayload(kind value.Kind, encoded []byte) []byte {
	return NewPayload(func(w *Writer) { w.buf = append(append(w.buf, typeNative, byte(kind)), encoded...) })
}

// DumpLibraries returns the payload of FUNCTION DUMP for these libraries' sources.
func DumpLibraries(sources [][]byte) []byte {
	return NewPayload(func(w *Writer) {
		for _, source := range sources {
			w.Library(source)
		}
	})
}

// RestoreLibraries returns the sources in a payload of FUNCTION DUMP.
func RestoreLibraries(payload []byte) ([][]byte, error) {
	s, _, err := openFooter(payload)
	if err != nil {
		return nil, err
	}
	var sources [][]byte
	for s.has(1) {
		if s.byte() != opLibrary {
			return nil, errors.New("given type is not a function")
		}
		sources = append(sources, bytes.Clone(s.string()))
	}
	if s.err != nil {
		return nil, s.err
	}
	return sources, nil
}
