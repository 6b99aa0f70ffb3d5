// Package peer carries bytes between the members of a group: it proves who is at each
// end, frames and checks what they say, and encodes Raft's messages. It decides nothing.
//
// Peers connect to the port that clients use. After the handshake, everything is a frame:
//
//	0  kind      u8
//	1  length    u32, of the payload, little-endian
//	5  checksum  u32, CRC-32C of bytes 0 to 4 and the payload
//	9  payload
package peer

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"slices"
)

// A Kind says what a frame holds.
type Kind byte

// The kinds of frame. One of an unknown kind is skipped, so that later versions can add some.
const (
	KindJSON    Kind = 'J' // a step of the handshake, a request or its answer
	KindRaft    Kind = 'R' // a message of Raft's
	KindPublish Kind = 'P' // messages for subscribers
	KindChunk   Kind = 'C' // the next part of a snapshot file; an empty one ends it
)

const (
	headBytes = 9
	// MaxFrameBytes bounds a frame from a peer that has proved itself.
	MaxFrameBytes = 1<<31 - 1
	// maxJSONBytes bounds every frame that is not data, and so all of the handshake.
	maxJSONBytes = 64 << 10
	// A payload's buffer starts at no more than this, and grows only as its bytes arrive.
	trustedBytes = 2 << 20
	// The sizes of the buffers, during the handshake and after it.
	handshakeBytes, bufferBytes = 1 << 10, 64 << 10
)

// ErrMalformed marks what no member would send.
var ErrMalformed = errors.New("malformed frame")

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	le         = binary.LittleEndian
)

// A Conn is a connection to a peer. One goroutine may read while another writes.
type Conn struct {
	net.Conn
	// Peer is what the other end said of itself.
	Peer Hello

	in  *bufio.Reader
	out *bufio.Writer
}

func newConn(nc net.Conn) *Conn {
	return &Conn{Conn: nc, in: bufio.NewReaderSize(nc, handshakeBytes), out: bufio.NewWriterSize(nc, handshakeBytes)}
}

// widen gives a connection whose other end has proved itself its full buffers.
func (c *Conn) widen() {
	c.in, c.out = bufio.NewReaderSize(c.in, bufferBytes), bufio.NewWriterSize(c.Conn, bufferBytes)
}

// Put buffers a frame whose payload is the parts, joined. Flush reports any error.
func (c *Conn) Put(kind Kind, parts ...[]byte) {
	length := 0
	for _, part := range parts {
		length += len(part)
	}
	head := le.AppendUint32(append(c.out.AvailableBuffer(), byte(kind)), uint32(length))
	sum := crc32.Checksum(head, castagnoli)
	for _, part := range parts {
		sum = crc32.Update(sum, castagnoli, part)
	}
	_, _ = c.out.Write(le.AppendUint32(head, sum))
	for _, part := range parts {
		_, _ = c.out.Write(part)
	}
}

// Flush sends what has been put.
func (c *Conn) Flush() error { return c.out.Flush() }

// Next returns the next frame, whose payload is the caller's.
func (c *Conn) Next(maxBytes int) (Kind, []byte, error) {
	var head [headBytes]byte
	if _, err := io.ReadFull(c.in, head[:]); err != nil {
		return 0, nil, err
	}
	length := int(le.Uint32(head[1:]))
	if length > maxBytes {
		return 0, nil, fmt.Errorf("%w: %d bytes, where the limit is %d", ErrMalformed, length, maxBytes)
	}
	var payload []byte
	for have := 0; have < length; have = len(payload) {
		more := min(length-have, max(have, trustedBytes))
		payload = slices.Grow(payload, more)[:have+more]
		if _, err := io.ReadFull(c.in, payload[have:]); err != nil {
			return 0, nil, err
		}
	}
	if crc32.Update(crc32.Checksum(head[:5], castagnoli), castagnoli, payload) != le.Uint32(head[5:]) {
		return 0, nil, fmt.Errorf("%w: it fails its checksum", ErrMalformed)
	}
	return Kind(head[0]), payload, nil
}

// Send writes a value as JSON.
func (c *Conn) Send(value any) error {
	payload, err := json.Marshal(value)
	if err != nil {
		return err
	}
	c.Put(KindJSON, payload)
	return c.Flush()
}

// Receive reads what Send wrote.
func (c *Conn) Receive(value any) error {
	kind, payload, err := c.Next(maxJSONBytes)
	if err == nil && (kind != KindJSON || json.Unmarshal(payload, value) != nil) {
		err = fmt.Errorf("%w: it is not the JSON that was due", ErrMalformed)
	}
	return err
}
